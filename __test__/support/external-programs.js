// External programs for tests: Python readers, an S3 server and a Cloud Storage emulator, all on loopback.
const { execFile, spawn } = require('node:child_process');
const { once } = require('node:events');
const fs = require('node:fs');
const path = require('node:path');
const { buffer } = require('node:stream/consumers');
const { promisify } = require('node:util');
const { CONDA_MISSING_MESSAGE, findCondaTool } = require('../../scripts/conda');
const { findFreePort } = require('../../scripts/engines');
const { S3_CREDENTIALS, configureMinio, createS3Client } = require('../../scripts/engines/services');
const { installPython } = require('../../scripts/python');
const { createTemporaryDirectory, waitUntil } = require('./helpers');
const { startStorageGateway } = require('./storage-gateway');

/** Test options that skip the test if these programs cannot be installed. */
const REQUIRES_CONDA = { skip: !findCondaTool() && `NOT RUN: ${CONDA_MISSING_MESSAGE}` };

/** Runs Python with `args`, and returns its stdout parsed as JSON. */
async function runPython(...args) {
  return JSON.parse((await promisify(execFile)(installPython(), args, { maxBuffer: 2 ** 28 })).stdout);
}

async function startServer(t, program, args, env, readyUrl) {
  // Registered first, because the server must exit before its directory is removed.
  t.after(async () => {
    if (server.kill('SIGKILL')) await once(server, 'exit');
  });
  const server = spawn(program, args, {
    env: { ...process.env, ...env },
    stdio: 'ignore',
    cwd: createTemporaryDirectory(t),
  });
  await waitUntil(`${program} responds at ${readyUrl}`, () =>
    fetch(readyUrl).then(
      (response) => response.ok,
      () => false,
    ),
  );
}

/**
 * Each factory returns `{ root, storage, readFiles() }`, where `readFiles` returns a Map from file name to bytes.
 * A cloud store also has `putFile(name, text)`, `deleteFiles()` and the `gateway` through which `storage` connects.
 */
const STORE_FACTORIES = {
  async local(t) {
    const root = createTemporaryDirectory(t);
    const readFiles = async () => {
      const names = fs
        .readdirSync(root, { recursive: true })
        .filter((name) => fs.statSync(path.join(root, name)).isFile());
      return new Map(names.sort().map((name) => [name, fs.readFileSync(path.join(root, name))]));
    };
    return { root, readFiles };
  },

  async s3(t) {
    const s3 = require('@aws-sdk/client-s3');
    const port = await findFreePort();
    const address = `127.0.0.1:${port}`;
    const { program, args, env } = configureMinio('.', port);
    await startServer(t, program, args, env, `http://${address}/minio/health/cluster`);
    const gateway = await startStorageGateway(t, port);
    const storage = createS3Client(gateway.port);
    const Bucket = 'bucket';
    await storage.send(new s3.CreateBucketCommand({ Bucket }));
    const readFiles = async () => {
      const { Contents = [] } = await storage.send(new s3.ListObjectsV2Command({ Bucket }));
      const { Uploads = [] } = await storage.send(new s3.ListMultipartUploadsCommand({ Bucket }));
      const readObject = async ({ Key }) => [
        Key,
        await buffer((await storage.send(new s3.GetObjectCommand({ Bucket, Key }))).Body),
      ];
      return new Map([
        ...(await Promise.all(Contents.map(readObject))),
        ...Uploads.map(({ Key }) => [`unfinished ${Key}`, null]),
      ]);
    };
    const putFile = (Key, Body) => storage.send(new s3.PutObjectCommand({ Bucket, Key, Body }));
    const deleteFiles = async () => {
      const { Contents = [] } = await storage.send(new s3.ListObjectsV2Command({ Bucket }));
      const { Uploads = [] } = await storage.send(new s3.ListMultipartUploadsCommand({ Bucket }));
      for (const { Key } of Contents) await storage.send(new s3.DeleteObjectCommand({ Bucket, Key }));
      for (const { Key, UploadId } of Uploads)
        await storage.send(new s3.AbortMultipartUploadCommand({ Bucket, Key, UploadId }));
    };
    return {
      root: 's3://bucket',
      storage,
      readFiles,
      putFile,
      deleteFiles,
      gateway,
      endpoint: `http://${address}`,
      credentials: S3_CREDENTIALS,
    };
  },

  async gcs(t) {
    const { Storage } = require('@google-cloud/storage');
    const { PassThroughClient } = require('google-auth-library');
    const port = await findFreePort();
    const apiEndpoint = `http://127.0.0.1:${port}`;
    const args = [
      '-m',
      'gcp_storage_emulator',
      'start',
      '--host=127.0.0.1',
      `--port=${port}`,
      '--in-memory',
      '--default-bucket=bucket',
    ];
    await startServer(t, installPython(), args, {}, apiEndpoint);
    // The emulator ignores the preconditions of a copy, so the gateway enforces `ifGenerationMatch=0`.
    // The emulator also accepts few concurrent connections, so the requests are serialized.
    let lastRequest = Promise.resolve();
    const gateway = await startStorageGateway(t, port, ({ url }, forwardRequest) => {
      const [, targetPath] = /\/rewriteTo(\/[^?]*)\?.*ifGenerationMatch=0/.exec(url) ?? [];
      const handleRequest = async () =>
        targetPath && (await fetch(`${apiEndpoint}/storage/v1${targetPath}`)).ok ? { status: 412 } : forwardRequest();
      lastRequest = lastRequest.then(handleRequest, handleRequest);
      return lastRequest;
    });
    // With an endpoint, a project and an auth client, the SDK requests no token and no metadata server.
    const storage = new Storage({
      apiEndpoint: `http://127.0.0.1:${gateway.port}`,
      projectId: 'test',
      authClient: new PassThroughClient(),
    });
    const readFiles = async () => {
      const contents = new Map();
      const [objects] = await storage.bucket('bucket').getFiles();
      for (const file of objects.sort((a, b) => (a.name < b.name ? -1 : 1)))
        contents.set(file.name, (await file.download())[0]);
      return contents;
    };
    const putFile = (name, text) => storage.bucket('bucket').file(name).save(text, { resumable: false });
    const deleteFiles = () => storage.bucket('bucket').deleteFiles();
    return { root: 'gs://bucket', storage, readFiles, putFile, deleteFiles, gateway };
  },
};

module.exports = { STORE_FACTORIES, REQUIRES_CONDA, runPython };
