// Abandoned queries are cancelled on the server, and paused queries are kept alive.
const assert = require('node:assert/strict');
const { once } = require('node:events');
const { Writable } = require('node:stream');
const { pipeline } = require('node:stream/promises');
const { describe, test } = require('node:test');
const { Client } = require('../..');
const { CLIENT_TIMEOUT_SECONDS } = require('../../scripts/engines/profiles');
const { sendResponse } = require('../support/coordinator');
const { LONG_RUNNING_QUERY, describeOnEachProtocol } = require('../support/engines');
const { startFaultProxy } = require('../support/fault-proxy');
const { captureRejection, runInChildProcess, sleep, waitUntil } = require('../support/helpers');
const { IS_FULL_TIER } = require('../support/tier');

describeOnEachProtocol('cancelling', ({ options, client, getQueryState, port }) => {
  /** Also checks the error code, because the engine would soon fail the query as abandoned. */
  async function assertCancelled(queryId) {
    await waitUntil(`${queryId} is stopped`, async () => (await getQueryState(queryId)) === 'FAILED');
    assert.equal((await client.status(queryId)).errorCode.name, 'USER_CANCELED');
  }

  const CANCEL_METHODS = {
    break: async (statement) => {
      for await (const row of statement) if (row) break;
    },
    destroy: (statement) => statement.destroy(),
    'a failed sink': (statement) => {
      const sink = new Writable({ objectMode: true, write: (row, _, callback) => callback(new Error('full')) });
      return assert.rejects(pipeline(statement, sink), /full/);
    },
    'an abort': (statement, { controller }) => {
      controller.abort('enough');
      return assert.rejects(statement.toArray(), { name: 'AbortError', cause: 'enough' });
    },
    'cancel()': (statement) => statement.cancel(),
    'close()': async (statement, { parentClient }) => {
      await Promise.all([assert.rejects(statement.toArray(), { code: 'CLIENT_CLOSED' }), parentClient.close()]);
      await assert.rejects(parentClient.query('SELECT 1'), { code: 'CLIENT_CLOSED' });
    },
    disposal: (statement) => statement[Symbol.asyncDispose](),
  };
  for (const [title, cancelStatement] of Object.entries(CANCEL_METHODS)) {
    test(title, async () => {
      const parentClient = new Client(options);
      const controller = new AbortController();
      const statement = await parentClient
        .with({ user: 'bob' })
        .execute({ query: LONG_RUNNING_QUERY, objectMode: true, signal: controller.signal });
      await statement.ready();
      await cancelStatement(statement, { parentClient, controller });
      await assertCancelled(statement.query_id);
    });
  }

  test('a timeout', async () => {
    const error = await captureRejection(
      client.query({ query: 'SELECT count(*) FROM tpch.sf1000.lineitem', timeout: 1500 }),
    );
    assert.equal(error.code, 'TIMEOUT');
    await assertCancelled(error.queryId);
  });

  const EXIT_SCRIPTS = {
    'process.exit': 'process.exit()',
    'a process with an empty event loop': 'statement.pause()',
    'an uncaught exception': 'setImmediate(() => { throw new Error("uncaught") }); statement.pause()',
  };
  for (const [name, exitScript] of Object.entries(EXIT_SCRIPTS)) {
    test(name, async () => {
      const main = async ({ Client }, { options, query, exitScript }) => {
        const statement = await new Client(options).execute({ query, objectMode: true });
        require('node:fs').writeSync(1, JSON.stringify(statement.query_id));
        statement.once('data', () => eval(exitScript));
      };
      const { value, status } = await runInChildProcess(main, { options, query: LONG_RUNNING_QUERY, exitScript });
      assert.equal(status, exitScript.includes('throw') ? 1 : 0);
      await assertCancelled(value);
    });
  }

  test('a worker that is terminated', async () => {
    const code = `new (require(${JSON.stringify(require.resolve('../..'))}).Client)(${JSON.stringify(options)}).execute({ query: '${LONG_RUNNING_QUERY}' })
      .then((statement) => statement.on('data', () => require('node:worker_threads').parentPort.postMessage(statement.query_id)))`;
    const worker = new (require('node:worker_threads').Worker)(code, { eval: true });
    const [queryId] = await once(worker, 'message');
    await worker.terminate();
    await assertCancelled(queryId);
  });

  test('a statement that is never read does not keep the process alive, and never runs', async () => {
    const main = async ({ Client }, options) => (await new Client(options).execute({ query: 'SELECT 1' })).query_id;
    const { status, value } = await runInChildProcess(main, options);
    assert.equal(status, 0);
    assert.deepEqual((await client.query('SELECT 1 FROM system.runtime.queries WHERE query_id = ?', [value])).rows, []);
  });

  // These tests mostly sleep.
  describe('past query.client.timeout', { concurrency: true, skip: options.spooling && !IS_FULL_TIER }, () => {
    test('a statement may be first read after query.client.timeout has passed', async () => {
      const statement = await client.execute({ query: 'SELECT count(*) n FROM nation' });
      await sleep(1000 * (CLIENT_TIMEOUT_SECONDS + 2));
      assert.equal((await statement.toArray()).join(''), '"n"\n25\n');
      assert.equal((await client.status(statement.query_id)).queryId, statement.query_id);
    });

    test('a reader may pause for three times query.client.timeout', async (t) => {
      // The result exceeds the buffers of the server and of the client.
      const query = "SELECT rpad(CAST(orderkey AS varchar), 3000, 'x') FROM lineitem";
      const readAfterPause = async (targetPort) => {
        const statement = await new Client({ ...options, port: targetPort }).execute({ query, objectMode: true });
        await statement.ready();
        await sleep(3000 * CLIENT_TIMEOUT_SECONDS);
        if (options.spooling)
          await waitUntil(
            'the query has finished',
            async () => (await getQueryState(statement.query_id)) === 'FINISHED',
          );
        const state = await getQueryState(statement.query_id);
        let rowCount = 0;
        try {
          for await (const batch of statement.batches()) rowCount += batch.length;
          return { state, rowCount };
        } catch (error) {
          return { state, code: error.code };
        }
      };
      // Control case: the same reader behind a proxy that drops heartbeat requests.
      const dropHeartbeat = (request, response) => {
        if (request.method !== 'HEAD') return false;
        return sendResponse(response, 200);
      };
      const noHeartbeatProxy = await startFaultProxy(t, port, 0, 0, dropHeartbeat);
      const [withHeartbeats, withoutHeartbeats] = await Promise.all([
        readAfterPause(port),
        readAfterPause(noHeartbeatProxy.port),
      ]);
      // A spooled query finishes without being read, so it needs no heartbeat.
      assert.deepEqual(withHeartbeats, { state: options.spooling ? 'FINISHED' : 'RUNNING', rowCount: 60_175 });
      assert.deepEqual(
        withoutHeartbeats,
        options.spooling ? withHeartbeats : { state: 'FAILED', code: 'ABANDONED_QUERY' },
      );
    });
  });
});
