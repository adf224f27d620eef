// Spooling on a real Trino, with faults injected into the object store.
// firstSegmentMs is far above the delay of the slow store. The unresponsive store case waits for the full timeout.
require('../support/timeouts').overrideTimeouts({ firstSegmentMs: 15_000 });

const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const { Client } = require('../..');
const { findFreePort } = require('../../scripts/engines');
const { CLIENT_TIMEOUT_SECONDS } = require('../../scripts/engines/profiles');
const { assertAtLeast, assertItemsEqual, assertTextEqual } = require('../support/assertions');
const { sendResponse, startHttpServer } = require('../support/coordinator');
const { describeOnEngine } = require('../support/engines');
const { createTemporaryDirectory, sleep } = require('../support/helpers');

const QUERY = 'SELECT * FROM lineitem ORDER BY orderkey, linenumber';
const FAULTS = {
  unreachable: undefined,
  unresponsive: () => {},
  'returning 404': (response) => sendResponse(response, 404),
  'corrupting bytes': (response, bytes) => {
    // Trino's segments have no checksum, so a change at a later offset might still decode.
    bytes[0] ^= 1;
    sendResponse(response, 200, bytes);
  },
};

describeOnEngine('trino-476', 'a read whose store is', ({ options, port, servicePorts: [storePort] }) => {
  /** Rewrites the client's segment URLs to a server that calls `sendSegment`, or without it to a closed port. */
  async function startRedirectingGateway(t, sendSegment) {
    const relaySegment = async ({ url }, response) =>
      sendSegment(response, Buffer.from(await (await fetch(`http://127.0.0.1:${storePort}${url}`)).arrayBuffer()));
    const store = sendSegment ? await startHttpServer(t, relaySegment) : { port: await findFreePort() };
    return startHttpServer(t, async ({ method, url, headers, body }, response) => {
      const protocolHeaders = Object.entries(headers).filter(([name]) => name.startsWith('x-'));
      const upstreamResponse = await fetch(`http://127.0.0.1:${port}${url}`, {
        method,
        headers: protocolHeaders,
        body: body || undefined,
      });
      sendResponse(
        response,
        upstreamResponse.status,
        (await upstreamResponse.text()).replaceAll(`:${storePort}/`, `:${store.port}/`),
      );
    });
  }

  /** Returns the results of `query` and of `export`, each from a new client. */
  async function queryAndExport(t, settings) {
    const createClient = () => new Client({ ...options, session: { spooling_inlining_enabled: true }, ...settings });
    const to = path.join(createTemporaryDirectory(t), 'rows.csv');
    const [{ rows }] = await Promise.all([createClient().query(QUERY), createClient().export({ query: QUERY, to })]);
    assert.equal(rows.length, 60_175);
    return [rows, fs.readFileSync(to, 'utf8')];
  }

  async function assertResultsViaGateway(t, gateway, expectedSpoolingFlags) {
    const [rows, text] = await queryAndExport(t, { port: gateway.port });
    const [expectedRows, expectedText] = await queryAndExport(t, { spooling: false });
    assertItemsEqual(rows, expectedRows);
    assertTextEqual(text, expectedText);
    const spoolingFlags = gateway.getRequests('POST').map(({ headers }) => 'x-trino-query-data-encoding' in headers);
    assert.deepEqual(spoolingFlags.sort(), expectedSpoolingFlags);
  }

  for (const [name, sendFault] of Object.entries(FAULTS)) {
    test(`${name} restarts without spooling`, async (t) => {
      await assertResultsViaGateway(t, await startRedirectingGateway(t, sendFault), [false, false, true, true]);
    });
  }

  test('slower than query.client.timeout is kept alive', async (t) => {
    let delayPromise;
    const sendAfterDelay = async (response, bytes) => {
      delayPromise ??= sleep(1000 * (CLIENT_TIMEOUT_SECONDS + 2));
      await delayPromise;
      sendResponse(response, 200, bytes);
    };
    const gateway = await startRedirectingGateway(t, sendAfterDelay);
    await assertResultsViaGateway(t, gateway, [true, true]);
    assertAtLeast(gateway.getRequests('HEAD').length, 1, 'heartbeat count');
  });
});
