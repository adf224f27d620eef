// On real engines, a write runs whether or not it is read, and its reported outcome matches the table contents.
const assert = require('node:assert/strict');
const { test } = require('node:test');
const { assertAtLeast, assertLessThan } = require('../support/assertions');
const {
  LONG_RUNNING_QUERY,
  createUniqueName,
  describeOnEachEngine,
  describeOnEachTrino,
} = require('../support/engines');
const { createRange, readNumbers, runInChildProcess } = require('../support/helpers');

async function createNumberTable(t, client, schema = 'memory.default') {
  const table = `${schema}.${createUniqueName()}`;
  await client.query(`CREATE TABLE ${table} (n integer)`);
  t.after(() => client.query(`DROP TABLE ${table}`));
  return { table, readTableValues: () => readNumbers(client, { query: `SELECT n FROM ${table} ORDER BY n` }) };
}

async function breakAfterOneRow(runner, query) {
  for await (const row of await runner.execute({ query, objectMode: true })) if (row) break;
}

describeOnEachEngine('a write', ({ options, client, waitUntilStopped, selectSize }) => {
  test('runs unread, and the process waits for it', async () => {
    const table = `memory.default.${createUniqueName()}`;
    const main = async ({ Client }, { options, query }) => {
      await new Client(options).execute({ query });
    };
    for (const query of [
      `CREATE TABLE ${table} AS SELECT 1 n`,
      `INSERT INTO ${table} VALUES 2`,
      `EXPLAIN ANALYZE INSERT INTO ${table} VALUES 3`,
    ]) {
      const { status, stderr } = await runInChildProcess(main, { options, query });
      assert.deepEqual([status, stderr], [0, '']);
    }
    assert.deepEqual(await readNumbers(client, { query: `SELECT n FROM ${table} ORDER BY n` }), [1, 2, 3]);
    await runInChildProcess(main, { options, query: `DROP TABLE ${table}` });
    assert.match(
      (await runInChildProcess(main, { options, query: `DROP TABLE ${table}` })).stderr,
      /PrestoWarning: .*does not exist/,
    );
  });

  test("finishes before the session's next statement starts", async (t) => {
    const { table } = await createNumberTable(t, client);
    const session = client.session();
    await session.execute({ query: 'USE memory.default' });
    for (const n of createRange(3)) await session.execute({ query: `INSERT INTO ${table} VALUES ${n}` });
    assert.deepEqual(await readNumbers(session, { query: `SELECT count(*) n FROM ${table.split('.')[2]}` }), [3]);
  });

  test('that returns rows does not keep the process alive', async () => {
    const main = async ({ Client }, { options, query }) => {
      const session = new Client(options).session();
      await session.query(`PREPARE q FROM ${query}`);
      return (await session.execute({ query: 'EXECUTE q' })).query_id;
    };
    const { value, stderr } = await runInChildProcess(main, { options, query: LONG_RUNNING_QUERY });
    await waitUntilStopped(value);
    assert.deepEqual([stderr, (await client.status(value)).errorCode.name], ['', 'USER_CANCELED']);
  });

  const insertCount = selectSize({ reduced: 20, full: 100 });
  const STOP_OPTION_FACTORIES = {
    timeout: (delayMs) => ({ timeout: delayMs }),
    abort: (delayMs) => ({ signal: AbortSignal.timeout(delayMs) }),
  };
  for (const [name, createStopOptions] of Object.entries(STOP_OPTION_FACTORIES)) {
    test(`reports the correct outcome when the ${name} delay varies over ${insertCount} INSERTs`, async (t) => {
      const { table, readTableValues } = await createNumberTable(t, client);
      const outcomes = new Map();
      // The delay grows after a failure and shrinks after a success, so most stops occur near the commit.
      let delayMs = 1;
      // The delay doubles until the first success, to reach the duration of an INSERT in few steps.
      let growthFactor = 2;
      for (const n of createRange(insertCount)) {
        const outcome = await client
          .query({ query: `INSERT INTO ${table} VALUES ${n}`, ...createStopOptions(Math.ceil(delayMs)) })
          .then(
            ({ updateCount }) => {
              assert.equal(updateCount, 1);
              return 'written';
            },
            (error) => {
              assert.match(error.code, /TIMEOUT|ABORT_ERR/);
              return error.mayHaveCommitted ? 'in doubt' : 'not written';
            },
          );
        outcomes.set(n, outcome);
        if (outcome === 'written') growthFactor = 1.25;
        delayMs *= outcome === 'written' ? 0.8 : growthFactor;
      }
      const rows = await readTableValues();
      const outcomeCounts = {};
      for (const [n, outcome] of outcomes) {
        const occurrenceCount = rows.filter((row) => row === n).length;
        assert.ok(
          { written: [1], 'not written': [0], 'in doubt': [0, 1] }[outcome].includes(occurrenceCount),
          `${n}: ${outcome}, ${occurrenceCount} rows`,
        );
        outcomeCounts[`${outcome}, ${occurrenceCount} rows`] =
          (outcomeCounts[`${outcome}, ${occurrenceCount} rows`] ?? 0) + 1;
      }
      t.diagnostic(JSON.stringify(outcomeCounts));
      assertAtLeast(outcomeCounts['written, 1 rows'], 0.1 * insertCount + 1, 'successful INSERT count');
      assertLessThan(outcomeCounts['written, 1 rows'], 0.9 * insertCount, 'successful INSERT count');
    });
  }
});

describeOnEachEngine('a transaction', ({ client, selectSize }) => {
  test('always commits after a loop breaks, from 25 rows to many pages', async () => {
    const runCount = selectSize({ reduced: 4, full: 50 });
    const maxRowCount = selectSize({ reduced: 60_000, full: 1_000_000 });
    const largeQuery = selectSize({ reduced: 'SELECT * FROM lineitem', full: 'SELECT orderkey FROM sf1.orders' });
    for (const runNumber of createRange(runCount)) {
      const rowCount = Math.round(25 * (maxRowCount / 25) ** ((runNumber - 1) / (runCount - 1)));
      const query = runNumber % 5 === 1 ? 'SELECT * FROM nation' : `${largeQuery} LIMIT ${rowCount}`;
      assert.equal(await client.transaction((tx) => breakAfterOneRow(tx, query).then(() => runNumber)), runNumber);
    }
  });

  test('reports the cancellation that aborted it', async () => {
    const startAndCancel = async (runner) => {
      const statement = await runner.execute({ query: LONG_RUNNING_QUERY });
      await statement.ready();
      await statement.cancel();
    };
    await assert.rejects(client.transaction(startAndCancel), { code: 'CANCELLED' });
    const session = client.session();
    await session.query('START TRANSACTION');
    await startAndCancel(session);
    await assert.rejects(session.query('COMMIT'), {
      code: 'TRANSACTION_ALREADY_ABORTED',
      message: /the cause: .*cancelled/,
    });
    await session.close();
  });
});

describeOnEachTrino('a transaction on Hive', ({ client }) => {
  test('commits an INSERT that was unread, disposed, destroyed or followed by a break', async (t) => {
    await client.query('CREATE SCHEMA IF NOT EXISTS hive_local.test');
    const { table, readTableValues } = await createNumberTable(t, client, 'hive_local.test');
    const afterInsertActions = [
      () => {},
      (statement) => statement[Symbol.asyncDispose](),
      (statement) => statement.destroy(),
      (_, tx) => breakAfterOneRow(tx, 'SELECT * FROM nation'),
      (_, tx) => breakAfterOneRow(tx, 'SELECT orderkey FROM sf1.orders LIMIT 1000000'),
    ];
    for (const [index, afterInsert] of afterInsertActions.entries()) {
      await client.transaction(async (tx) =>
        afterInsert(await tx.execute({ query: `INSERT INTO ${table} VALUES ${index + 1}` }), tx),
      );
    }
    assert.deepEqual(await readTableValues(), createRange(5));
  });
});
