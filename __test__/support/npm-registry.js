// A mock npm registry. It stores the packages published to it, and redirects other GETs to the configured registry.
const { execFileSync } = require('node:child_process');
const fs = require('node:fs');
const path = require('node:path');
const { sendResponse, startHttpServer } = require('./coordinator');
const { createTemporaryDirectory } = require('./helpers');

const OWN_PACKAGE_PATH = /^\/presto-stream-client/;

/** With `failAfterCount`, one publish fails after that number of publishes have succeeded. */
async function startMockRegistry(t, { failAfterCount } = {}) {
  const upstreamUrl = execFileSync('npm', ['config', 'get', 'registry'], { encoding: 'utf8' })
    .trim()
    .replace(/\/$/, '');
  const packages = new Map();
  const { url, port } = await startHttpServer(t, ({ method, url: requestPath, body }, response) => {
    if (!OWN_PACKAGE_PATH.test(requestPath))
      return method === 'GET'
        ? sendResponse(response, 307, '', { Location: upstreamUrl + requestPath })
        : sendResponse(response, 404);
    const [, name, , tarball] = requestPath.split('?')[0].split('/');
    const publishedPackage = packages.get(name);
    if (method === 'PUT') {
      if (publishedPackage)
        return sendResponse(response, 403, '{"error":"You cannot publish over the previously published versions"}');
      if (packages.size === failAfterCount) {
        failAfterCount = undefined;
        return sendResponse(response, 400, '{"error":"injected transient failure"}');
      }
      packages.set(name, JSON.parse(body));
      return sendResponse(response, 200, '{}');
    }
    if (!publishedPackage) return sendResponse(response, 404, '{}');
    const { _attachments, ...packument } = publishedPackage;
    return sendResponse(
      response,
      200,
      tarball ? Buffer.from(_attachments[tarball].data, 'base64') : JSON.stringify(packument),
    );
  });
  const directory = createTemporaryDirectory(t);
  const npmrcPath = path.join(directory, 'npmrc');
  fs.writeFileSync(npmrcPath, `//127.0.0.1:${port}/:_authToken=token\n`);
  const env = {
    npm_config_registry: url,
    NPM_CONFIG_REGISTRY: url,
    npm_config_userconfig: npmrcPath,
    // Each run publishes the same version again, so the caches must start empty.
    npm_config_cache: path.join(directory, 'npm'),
    YARN_CACHE_FOLDER: path.join(directory, 'yarn'),
  };
  return { env, url, packages, listPackageNames: () => [...packages.keys()] };
}

module.exports = { startMockRegistry };
