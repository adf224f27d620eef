// nginx as a typical reverse proxy: it terminates TLS, serves under a path prefix, and requires a custom header.
const { spawn } = require('node:child_process');
const { once } = require('node:events');
const fs = require('node:fs');
const net = require('node:net');
const path = require('node:path');
const { installCondaEnvironment } = require('../../scripts/conda');
const { findFreePort } = require('../../scripts/engines');
const { generateCertificates } = require('../../scripts/engines/certificates');
const { createTemporaryDirectory, waitUntil } = require('./helpers');

/** Returns client options for the proxy. The engine is not configured for the proxy, so its URLs bypass nginx. */
async function startNginxProxy(t, enginePort) {
  const directory = createTemporaryDirectory(t);
  const port = await findFreePort();
  generateCertificates(directory);
  const tempPathDirectives = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map(
    (kind) => `${kind}_temp_path ${kind};`,
  );
  // As root, nginx looks up the group `nobody`, which Debian does not have.
  const userDirective = process.getuid() === 0 ? 'user root;' : '';
  const configuration = `
    ${userDirective} daemon off; master_process off; pid nginx.pid; events {}
    http {
      access_log access.log; ${tempPathDirectives.join(' ')}
      server {
        listen 127.0.0.1:${port} ssl;
        ssl_certificate self-signed.crt; ssl_certificate_key self-signed.key;
        if ($http_x_gate != "open") { return 403; }
        location /sql/ { proxy_pass http://127.0.0.1:${enginePort}/; proxy_redirect off; proxy_buffering off; }
      }
    }`;
  fs.writeFileSync(path.join(directory, 'nginx.conf'), configuration);
  const program = path.join(installCondaEnvironment('nginx', 'nginx'), 'sbin/nginx');
  const nginx = spawn(program, ['-p', directory, '-c', 'nginx.conf', '-e', 'stderr'], { stdio: 'inherit' });
  t.after(() => nginx.kill());
  await once(nginx, 'spawn');
  const canConnect = async () => {
    const socket = net.connect(port, '127.0.0.1');
    try {
      await once(socket, 'connect');
    } catch {
      return false;
    }
    socket.destroy();
    return true;
  };
  await waitUntil('nginx listens', canConnect);
  const ca = fs.readFileSync(path.join(directory, 'self-signed.crt'));
  const options = { host: 'localhost', port, ssl: { ca }, basePath: '/sql', headers: { 'X-Gate': 'open' } };
  return { options, readAccessLog: () => fs.readFileSync(path.join(directory, 'access.log'), 'utf8') };
}

module.exports = { startNginxProxy };
