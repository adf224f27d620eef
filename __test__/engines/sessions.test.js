// Sessions are stateful, clients are stateless, and transactions are atomic.
const assert = require('node:assert/strict');
const { test } = require('node:test');
const { Session } = require('../..');
const {
  LONG_RUNNING_QUERY,
  createUniqueName,
  describeOnEachEngine,
  describeOnEachTrino,
} = require('../support/engines');

const queryFirstValue = async (runner, query) => (await runner.query({ query, rowMode: 'array' })).rows[0][0];
const getSessionProperty = async (runner, name) =>
  (await runner.query({ query: 'SHOW SESSION', rowMode: 'array' })).rows.find((row) => row[0] === name)[1];

describeOnEachEngine('a session', ({ client, waitUntilStopped }) => {
  test('keeps the state of USE, SET, RESET and PREPARE, isolated from other sessions', async () => {
    const setAndReadState = async (session, schema, minutes) => {
      await session.query(`USE tpch.${schema}`);
      await session.query(`SET SESSION query_max_run_time = '${minutes}m'`);
      await session.query(`PREPARE "my, query" FROM SELECT count(*) + ? FROM supplier WHERE name <> 'a=b,+%é'`);
      return [
        await queryFirstValue(session, 'EXECUTE "my, query" USING 1'),
        await getSessionProperty(session, 'query_max_run_time'),
      ];
    };
    const firstSession = client.session();
    const secondSession = client.session();
    assert.equal(firstSession.constructor, Session);
    assert.deepEqual(
      await Promise.all([setAndReadState(firstSession, 'tiny', 11), setAndReadState(secondSession, 'sf1', 22)]),
      [
        [101, '11m'],
        [10_001, '22m'],
      ],
    );
    await firstSession.query('RESET SESSION query_max_run_time');
    await firstSession.query('DEALLOCATE PREPARE "my, query"');
    assert.equal(
      await getSessionProperty(firstSession, 'query_max_run_time'),
      await getSessionProperty(client, 'query_max_run_time'),
    );
    await assert.rejects(firstSession.query('EXECUTE "my, query" USING 1'), /not found/);
    assert.equal(await getSessionProperty(secondSession, 'query_max_run_time'), '22m');
  });

  test('does not keep per-statement options, and a client keeps no state', async () => {
    const session = client.session();
    assert.deepEqual((await session.query({ query: 'SELECT count(*) n FROM supplier', schema: 'sf1' })).rows, [
      { n: 10_000 },
    ]);
    await client.query('USE tpch.sf1');
    for (const runner of [session, client])
      assert.equal(await queryFirstValue(runner, 'SELECT count(*) FROM supplier'), 100);
  });

  test("applies a change that the server reports, even if it equals the statement's option", async () => {
    const session = client.session({ catalog: 'memory', schema: 'default' });
    await session.query({ query: 'USE tpch.sf1', catalog: 'tpch' });
    assert.equal(await queryFirstValue(session, 'SELECT count(*) FROM supplier'), 10_000);
  });

  test('runs one statement at a time', async () => {
    const session = client.session();
    const unreadStatement = await session.execute({ query: LONG_RUNNING_QUERY });
    await unreadStatement.ready();
    await assert.rejects(session.query('SELECT 1'), { code: 'SESSION_BUSY' });
    await unreadStatement.cancel();
    const outcomes = await Promise.allSettled([session.query('SELECT 1'), session.query('SELECT 2')]);
    assert.deepEqual(
      outcomes.map((outcome) => outcome.reason?.code),
      [undefined, 'SESSION_BUSY'],
    );
    const lastStatement = await session.execute({ query: LONG_RUNNING_QUERY });
    await lastStatement.ready();
    await session[Symbol.asyncDispose]();
    await waitUntilStopped(lastStatement.query_id);
    await assert.rejects(session.query('SELECT 1'), { code: 'SESSION_CLOSED' });
  });

  test('runs a transaction', async () => {
    const session = client.session();
    const openTransactionCountQuery = 'SELECT count(*) FROM system.runtime.transactions WHERE NOT auto_commit_context';
    assert.equal(await session.transaction((tx) => queryFirstValue(tx, openTransactionCountQuery)), 1);
    assert.equal(await queryFirstValue(session, openTransactionCountQuery), 0);
  });

  test('updateCount is correct for CREATE TABLE AS and INSERT', async () => {
    const table = `memory.default.${createUniqueName()}`;
    const queryUpdateInfo = async (query) => {
      const { updateType, updateCount } = await client.query(query);
      return [updateType, updateCount];
    };
    assert.deepEqual(await queryUpdateInfo(`CREATE TABLE ${table} AS SELECT * FROM nation`), ['CREATE TABLE', 25]);
    assert.deepEqual(await queryUpdateInfo(`INSERT INTO ${table} SELECT * FROM nation WHERE regionkey = 1`), [
      'INSERT',
      5,
    ]);
    assert.deepEqual(await queryUpdateInfo(`SELECT count(*) FROM ${table}`), [null, null]);
    assert.deepEqual(await queryUpdateInfo(`DROP TABLE ${table}`), ['DROP TABLE', null]);
  });
});

describeOnEachTrino('a session', ({ client }) => {
  test('keeps the state of SET TIME ZONE, SET PATH, SET ROLE and SET SESSION AUTHORIZATION', async () => {
    const session = client.session({ timezone: 'Europe/Paris' });
    await session.query("SET TIME ZONE 'Asia/Tokyo'");
    await session.query('SET PATH tpch.tiny');
    assert.deepEqual(
      [
        await queryFirstValue(session, 'SELECT current_timezone()'),
        await queryFirstValue(session, 'SELECT current_path'),
      ],
      ['Asia/Tokyo', 'tpch.tiny'],
    );
    await session.query('SET TIME ZONE LOCAL');
    assert.equal(await queryFirstValue(session, 'SELECT current_timezone()'), 'Europe/Paris');

    await session.query('SET ROLE NONE');
    const { queryId } = await session.query('SELECT 1');
    assert.deepEqual((await client.status(queryId)).session.enabledRoles, []);
    await session.query('SET SESSION AUTHORIZATION bob');
    assert.equal(await queryFirstValue(session, 'SELECT current_user'), 'bob');
    await session.query('RESET SESSION AUTHORIZATION');
    assert.equal(await queryFirstValue(session, 'SELECT current_user'), 'alice');
  });

  test('a transaction on Hive commits or rolls back completely', async () => {
    const table = `hive_local.test.${createUniqueName()}`;
    await client.query('CREATE SCHEMA IF NOT EXISTS hive_local.test');
    await client.query(`CREATE TABLE ${table} (n integer)`);
    const insertInTransaction = (n, afterInsert) =>
      client.transaction(async (tx) => {
        await tx.query(`INSERT INTO ${table} VALUES ?`, [n]);
        return afterInsert(tx);
      });
    const leakedTransaction = await insertInTransaction(1, (tx) => tx);
    await assert.rejects(leakedTransaction.query('SELECT 1'), { code: 'SESSION_CLOSED' });
    await assert.rejects(
      insertInTransaction(2, () => assert.fail('callback failed')),
      /callback failed/,
    );
    await assert.rejects(
      insertInTransaction(3, (tx) => tx.query('SELECT nothing').catch(() => {})),
      { code: 'COLUMN_NOT_FOUND' },
    );
    await assert.rejects(
      insertInTransaction(4, (tx) => tx.query('SELECT ?', []).catch(() => {})),
      { code: 'INVALID_OPTION' },
    );
    await assert.rejects(
      insertInTransaction(5, (tx) => tx.execute({ query: 'SELECT 6' })),
      { code: 'SESSION_BUSY' },
    );
    await assert.rejects(
      insertInTransaction(7, (tx) => {
        // The callback returns while this statement is still running.
        tx.query(`INSERT INTO ${table} VALUES 8`).catch(() => {});
      }),
      { code: 'SESSION_BUSY' },
    );
    await assert.rejects(
      insertInTransaction(9, (tx) => tx.transaction(() => {})),
      { code: 'NESTED_TRANSACTION' },
    );
    assert.deepEqual((await client.query(`SELECT n FROM ${table}`)).rows, [{ n: 1 }]);
    assert.equal(
      await queryFirstValue(client, 'SELECT count(*) FROM system.runtime.transactions WHERE NOT auto_commit_context'),
      0,
    );
    await client.query(`DROP TABLE ${table}`);
  });
});
