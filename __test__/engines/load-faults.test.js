// A load that fails or is stopped commits all rows or none, and removes its staging tables and files.
const assert = require('node:assert/strict');
const { once } = require('node:events');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const { Client } = require('../..');
const { sendResponse } = require('../support/coordinator');
const { countRows, describeOnEngine } = require('../support/engines');
const { startFaultProxy } = require('../support/fault-proxy');
const { createRange } = require('../support/helpers');
const { PADDING, createLakehouse } = require('../support/load');
const { startStorageGateway } = require('../support/storage-gateway');

const ROWS = createRange(4).map((id) => ({ id, note: PADDING }));
/** The statements before which a load is stopped. */
const STOP_POINTS = {
  create: /^CREATE TABLE/,
  stage: /^INSERT INTO +\S+presto_stream/,
  write: /^INSERT INTO .*load_checked/s,
};

describeOnEngine('trino-476', 'a failed load', (engine) => {
  const { client, dir, options, port, servicePorts } = engine;
  const { createStorage, createTable, getFileStaging, listLeftovers } = createLakehouse(engine);
  const createNoteTable = () => createTable('iceberg', '(id bigint, note varchar)');
  const assertUnchanged = async (table) =>
    assert.deepEqual([await countRows(client, table), await listLeftovers()], [0, []]);
  /** Returns a client whose statements first pass through `interceptStatement`. */
  const createInterceptedClient = async (t, interceptStatement) => {
    const interceptRequest = ({ method, body }, response) => method === 'POST' && interceptStatement(body, response);
    return new Client({ ...options, port: (await startFaultProxy(t, port, 0, 0, interceptRequest)).port });
  };

  test('changes nothing if a value in the last row is invalid or the source fails', async () => {
    const table = await createNoteTable();
    function* generateFailingRows() {
      yield* ROWS;
      throw new Error('the source failed');
    }
    const from = [...ROWS, { id: 'five' }];
    await assert.rejects(client.load({ table, from }), /^prestoError: row 5, column "id"/);
    await assert.rejects(
      client.load({ table, from: generateFailingRows(), staging: await getFileStaging() }),
      /the source failed/,
    );
    await assertUnchanged(table);
  });

  test('commits no rows unless it sets mayHaveCommitted, after an abort or close() at each phase', async (t) => {
    const table = await createNoteTable();
    const stopMethods = ['abort', 'close', 'closeSession'];
    const cases = [];
    for (const staging of [await getFileStaging(), undefined])
      for (const point of Object.keys(STOP_POINTS).filter((name) => name !== 'stage' || !staging))
        for (const method of engine.selectSize({ reduced: [stopMethods[cases.length % 3]], full: stopMethods }))
          cases.push({ staging, point, method });
    for (const { staging, point, method } of engine.selectSize({ reduced: cases.slice(0, 3), full: cases })) {
      const controller = new AbortController();
      let closing;
      const stoppedClient = await createInterceptedClient(t, (statement) => {
        if (!STOP_POINTS[point].test(statement)) return false;
        if (method === 'abort') controller.abort();
        else closing ??= runner.close();
        return false;
      });
      const runner = method === 'closeSession' ? stoppedClient.session() : stoppedClient;
      const previousCount = await countRows(client, table);
      const outcome = runner.load({ table, from: ROWS, staging, signal: controller.signal }).catch((error) => error);
      const { code, mayHaveCommitted } = await outcome;
      await closing;
      assert.equal(code, { abort: 'ABORT_ERR', close: 'CLIENT_CLOSED', closeSession: 'SESSION_CLOSED' }[method]);
      assert.ok(point === 'write' || !mayHaveCommitted);
      const allowedCounts = mayHaveCommitted ? [0, ROWS.length] : [0];
      assert.ok(allowedCounts.includes((await countRows(client, table)) - previousCount), `${method} at ${point}`);
      assert.deepEqual(await listLeftovers(), [], `${method} at ${point}`);
    }
  });

  test('reports an outcome that matches the row count, for each timeout', async (t) => {
    const table = await createNoteTable();
    const staging = await getFileStaging();
    const outcomes = [];
    for (const timeout of engine.selectSize({ reduced: [150, 600], full: createRange(15).map((step) => 80 * step) })) {
      const previousCount = await countRows(client, table);
      const { code, mayHaveCommitted } = await client
        .load({ table, from: ROWS, staging, timeout })
        .catch((error) => error);
      const addedCount = (await countRows(client, table)) - previousCount;
      outcomes.push(`${code} ${addedCount}`);
      assert.ok(
        (mayHaveCommitted ? ['TIMEOUT 0', 'TIMEOUT 4'] : ['TIMEOUT 0', 'undefined 4']).includes(outcomes.at(-1)),
      );
    }
    t.diagnostic(outcomes.join(', '));
    assert.deepEqual(await listLeftovers(), []);
  });

  test('changes nothing if any request to the storage fails', async (t) => {
    const table = await createNoteTable();
    const gateway = await startStorageGateway(t, servicePorts[0]);
    const staging = await getFileStaging(createStorage(gateway.port, { maxAttempts: 1 }));
    const faults = [
      /^DELETE .*_marker\?x-id/,
      /^POST .*parquet\?uploads/,
      /^PUT .*parquet/,
      /^POST .*parquet\?uploadId/,
    ];
    for (const pattern of engine.selectSize({ reduced: faults.slice(-1), full: faults })) {
      // The last fault loses the response to a request that succeeded.
      gateway.selectFault = ({ method, url }) =>
        pattern.test(`${method} ${url}`) && { status: 403, isForwarded: pattern === faults.at(-1) };
      await assert.rejects(
        client.load({ table, from: ROWS, staging }),
        (error) => error.$metadata.httpStatusCode === 403,
      );
      await assertUnchanged(table);
    }
  });

  test('changes nothing if the engine cannot read all staged rows', async () => {
    const table = await createNoteTable();
    await client.load({ table, from: [{ id: 0 }] });
    const staging = await getFileStaging();
    const removeStagedFiles = ({ phase }) => {
      const pattern = path.join(dir, 'store', staging.location.slice('s3://'.length), '*/*.parquet');
      if (phase === 'committing') for (const file of fs.globSync(pattern)) fs.rmSync(file, { recursive: true });
    };
    await assert.rejects(client.load({ table, from: ROWS, mode: 'replace', staging, onProgress: removeStagedFiles }), {
      code: 'ROW_COUNT_MISMATCH',
      message: /expected 4, got 0/,
    });
    assert.deepEqual([await countRows(client, table), await listLeftovers()], [1, []]);
  });

  test('stages no row if it may not drop its table, and names that table in a warning', async (t) => {
    const table = await createNoteTable();
    const statements = [];
    const limitedClient = await createInterceptedClient(t, (statement, response) => {
      statements.push(statement.split(' ')[0]);
      return statement.startsWith('DROP') && sendResponse(response, 403);
    });
    const warned = once(process, 'warning');
    await assert.rejects(limitedClient.load({ table, from: ROWS }), { code: 'HTTP_403' });
    const [{ code, message }] = await warned;
    assert.deepEqual([code, statements.includes('INSERT')], ['LOAD_LEFTOVER', false]);
    await client.query(`DROP TABLE ${/the staging table (\S+):/.exec(message)[1]}`);
    await assertUnchanged(table);
  });

  test('is not caused by an access rule against the property that skips statistics', async (t) => {
    const table = await createNoteTable();
    let deniedCount = 0;
    const denyProperty = ({ method, headers }, response) => {
      if (method !== 'POST' || !headers['x-trino-session']?.includes('statistics')) return false;
      deniedCount++;
      const error = { errorName: 'PERMISSION_DENIED', message: 'Access Denied' };
      return sendResponse(response, 200, JSON.stringify({ id: 'q', stats: { state: 'FAILED' }, error }));
    };
    const proxy = await startFaultProxy(t, port, 0, 0, denyProperty);
    await new Client({ ...options, port: proxy.port }).load({ table, from: ROWS });
    assert.deepEqual([deniedCount, await countRows(client, table)], [1, ROWS.length]);
  });

  test('does not affect two concurrent loads that share its staging', async () => {
    const tables = [await createNoteTable(), await createNoteTable(), await createNoteTable()];
    const staging = await getFileStaging();
    const sources = [ROWS, ROWS.map((row) => ({ ...row, id: -row.id })), [...ROWS, { id: 0.5 }]];
    await Promise.allSettled(tables.map((table, index) => client.load({ table, from: sources[index], staging })));
    const { rows } = await client.query(`SELECT ${tables.map((table) => `(SELECT sum(id) FROM ${table})`)}`, {
      rowMode: 'array',
    });
    assert.deepEqual([rows, await listLeftovers()], [[[10, -10, null]], []]);
  });
});
