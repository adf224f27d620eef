// Jest suites that mock the server with nock or msw pass as they did with 1.0.15, and open no connection.
const assert = require('node:assert/strict');
const net = require('node:net');
const { test } = require('node:test');
const { listenOnFreePort } = require('../support/coordinator');
const { PACKAGE_ROOT, runNode } = require('../support/helpers');

const JEST_CONFIG = {
  rootDir: PACKAGE_ROOT,
  roots: ['<rootDir>/__test__/jest'],
  testRegex: 'written-for-v1',
  transform: {},
};

for (const LIBRARY of ['nock-13', 'nock-14', 'nock', 'msw-2', 'msw']) {
  for (const [version, CLIENT] of [
    ['1.0.15', 'presto-stream-client-v1'],
    ['this version', PACKAGE_ROOT],
  ]) {
    test(`${LIBRARY} with ${version}`, async (t) => {
      let connectionCount = 0;
      const PORT = await listenOnFreePort(
        t,
        net.createServer((socket) => {
          connectionCount++;
          socket.destroy();
        }),
      );
      // With this flag, Jest can `require` the ES modules of nock and msw.
      const jestArguments = [
        '--experimental-vm-modules',
        require.resolve('jest/bin/jest'),
        '--config',
        JSON.stringify(JEST_CONFIG),
      ];
      const { status, stderr } = await runNode(jestArguments, { env: { CLIENT, LIBRARY, PORT } });
      assert.deepEqual([status, connectionCount], [0, 0], stderr);
      assert.match(stderr, /Tests: +7 passed, 7 total/);
    });
  }
}
