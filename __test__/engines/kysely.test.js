// The Kysely dialect, on real Iceberg tables.
const assert = require('node:assert/strict');
const { test } = require('node:test');
const { Kysely, sql } = require('kysely');
const { PrestoDialect } = require('presto-stream-client/kysely');
const { createUniqueName, describeOnEachEngine, describeOnEngine } = require('../support/engines');
const { waitUntil } = require('../support/helpers');
const { createLakehouse } = require('../support/load');

const createDatabase = (client) => new Kysely({ dialect: new PrestoDialect({ client }) });
const EVERY_TYPE_QUERY = `SELECT 1 n, true flag, BIGINT '-9007199254740991' big, REAL '0.1' single, 0.1e0 dbl,
  DECIMAL '-12345678901234567890.05' price, 'it''s ?' note, X'00ff' bytes, DATE '2027-01-31' day, TIME '01:02:03.456000' clock,
  TIMESTAMP '2027-01-31 01:02:03.456000' moment, TIMESTAMP '2027-01-31 01:02:03.456000 UTC' instant,
  UUID '12151fd2-7586-11e9-8f9e-2a86e4085a59' id, ARRAY[DATE '2027-01-31'] days, MAP(ARRAY[2], ARRAY[1.50]) prices,
  CAST(ROW(DATE '2027-01-31', 1.5) AS row("first day" date, amount decimal(3, 1))) details`;

/** Returns true if the query with the column alias `alias` is in `state`. */
async function hasQueryState(db, alias, state) {
  const queries = db.withSchema('system.runtime').selectFrom('queries').select('state');
  const rows = await queries
    .where('query', 'like', `select%as "${alias}" from "%`)
    .where('state', '=', state)
    .execute();
  return rows.length > 0;
}

describeOnEngine('trino-476', 'Kysely', (engine) => {
  const { client, selectSize } = engine;
  const lakehouse = createLakehouse(engine);
  const createTable = async (definition) => {
    const name = await lakehouse.createTable('iceberg', definition);
    const [catalog, schema, table] = name.split('.');
    return { table, schema: `${catalog}.${schema}`, schemaClient: client.with({ catalog, schema }) };
  };

  const settings = [{}, { dates: 'date', bigint: 'string' }, { dates: 'temporal', bigint: 'bigint' }];
  for (const options of selectSize({ reduced: settings.slice(0, 1), full: settings })) {
    test(`inserts a selected row again, and finds it by each value, with ${JSON.stringify(options)}`, async () => {
      const { table, schemaClient } = await createTable(`AS ${EVERY_TYPE_QUERY}`);
      const db = createDatabase(schemaClient.with({ ...options, timezone: 'Asia/Kolkata' }));
      const row = await db.selectFrom(table).selectAll().executeTakeFirstOrThrow();
      await db.insertInto(table).values(row).execute();
      await db.insertInto(table).values({ details: row.details }).execute();
      assert.equal((await db.updateTable(table).set(row).where('n', 'is', null).executeTakeFirst()).numUpdatedRows, 1n);
      let query = db.selectFrom(table).selectAll();
      for (const [name, value] of Object.entries(row)) query = query.where(name, '=', value);
      assert.deepEqual(await query.execute(), [row, row, row]);
    });
  }

  test('runs insert, update, merge, delete, joins, CTEs and paging', async () => {
    const { table, schema, schemaClient } = await createTable(
      "(id bigint NOT NULL COMMENT 'key', day date, price decimal(9, 2))",
    );
    const db = createDatabase(client).withSchema(schema);
    const rows = [1, 2, 3].map((id) => ({ id, day: `2027-01-0${id}`, price: id + 0.25 }));
    assert.equal((await db.insertInto(table).values(rows).executeTakeFirst()).numInsertedOrUpdatedRows, 3n);
    await db
      .with('source', (query) =>
        query
          .selectFrom(table)
          .select(['day', sql`id + 3`.as('id')])
          .where('price', '>', '3.245'),
      )
      .insertInto(table)
      .columns(['day', 'id'])
      .expression((query) => query.selectFrom('source').selectAll())
      .execute();
    await db
      .mergeInto(`${table} as t`)
      .using(sql`(VALUES 1, 4)`.as(sql`s (id)`), 's.id', 't.id')
      .whenMatched()
      .thenUpdateSet({ price: '9.99' })
      .whenNotMatched()
      .thenInsertValues(({ ref }) => ({ id: ref('s.id'), day: '2027-01-01' }))
      .execute();
    assert.equal((await db.deleteFrom(table).where('day', 'in', ['2027-01-02']).executeTakeFirst()).numDeletedRows, 1n);
    const page = await db
      .with('priced', (query) => query.selectFrom(table).selectAll().where('price', 'is not', null))
      .selectFrom(`${table} as t`)
      .innerJoin('priced', 'priced.day', 't.day')
      .select(['t.id', 'priced.price'])
      .where('t.id', 'not in', [])
      .orderBy('t.id')
      .limit(2)
      .offset(1)
      .execute();
    assert.deepEqual(page, [
      { id: 3, price: '3.25' },
      { id: 4, price: '9.99' },
    ]);
    const { columns } = (await createDatabase(schemaClient).introspection.getTables()).find(
      ({ name }) => name === table,
    );
    assert.deepEqual(columns[0], {
      name: 'id',
      dataType: 'bigint',
      isNullable: false,
      comment: 'key',
      isAutoIncrementing: false,
      hasDefaultValue: false,
    });
  });

  test('does not narrow a number after its column was widened', async () => {
    const { table, schema, schemaClient } = await createTable('(x real)');
    const db = createDatabase(schemaClient);
    const runStatements = async (inserted, updated) => {
      await db.insertInto(table).values({ x: inserted }).execute();
      await db.updateTable(table).set({ x: updated }).where('x', '=', inserted).execute();
    };
    await runStatements(0.25, 0.5);
    await client.query(`ALTER TABLE ${schema}.${table} ALTER COLUMN x SET DATA TYPE double`);
    await runStatements(0.3, 0.1);
    assert.deepEqual(await db.selectFrom(table).selectAll().orderBy('x').execute(), [{ x: 0.1 }, { x: 0.5 }]);
  });

  test('cancels the query after an early exit from a stream', async () => {
    const { table, schemaClient } = await createTable('AS SELECT orderkey FROM tpch.tiny.orders');
    const db = createDatabase(schemaClient);
    const alias = createUniqueName();
    const query = db.selectFrom([`${table} as a`, `${table} as b`, `${table} as c`]).select(`a.orderkey as ${alias}`);
    for await (const row of query.stream()) {
      assert.equal(typeof row[alias], 'number');
      break;
    }
    await waitUntil('the stream is cancelled', () => hasQueryState(db, alias, 'FAILED'));
  });

  test('rejects an object that would become an empty map or json value', async () => {
    const table = createUniqueName();
    const memoryClient = client.with({ catalog: 'memory', schema: 'default' });
    await memoryClient.query(`CREATE TABLE ${table} (counts map(varchar, integer), doc json)`);
    const insertRow = (row) => createDatabase(memoryClient).insertInto(table).values(row).execute();
    for (const row of [
      { counts: new Date(0) },
      { counts: new Set(['a']) },
      { doc: { a: new Map([['b', 1]]) } },
      { doc: [NaN] },
    ])
      await assert.rejects(insertRow(row), /mismatched|cannot contain|parameter 1/);
    assert.deepEqual((await memoryClient.query(`TABLE ${table}`)).rows, []);
  });

  test('commits and rolls back a transaction', async () => {
    const [catalog, schema, table] = (await lakehouse.createTableName('hive_local')).split('.');
    const db = createDatabase(client.with({ catalog, schema }));
    await db.schema.createTable(table).addColumn('day', 'date').execute();
    const insertDay = (transaction, day) => transaction.insertInto(table).values({ day }).execute();
    await db.transaction().execute((transaction) => insertDay(transaction, '2027-01-01'));
    const insertAndThrow = async (transaction) => {
      await insertDay(transaction, '2027-01-02');
      throw new Error('the callback failed');
    };
    await assert.rejects(db.transaction().execute(insertAndThrow), /the callback failed/);
    assert.deepEqual(await db.selectFrom(table).selectAll().execute(), [{ day: '2027-01-01' }]);
  });
});

describeOnEachEngine('Kysely', ({ client }) => {
  const db = createDatabase(client);

  test('compares a string with a date, and binds what the engine cannot describe', async () => {
    const query = db.selectFrom('orders').select('orderkey').where('orderdate', '=', '1996-01-02');
    assert.deepEqual(await query.orderBy('orderkey').limit(1).execute(), [{ orderkey: 1 }]);
    assert.equal((await query.where((eb) => eb(eb('totalprice', '*', 0.5), '>', 0)).execute()).length, 2);
    assert.deepEqual((await sql`SELECT length(${'abc'}) n`.execute(db)).rows, [{ n: 3 }]);
  });

  test('looks up types in the schema of a connection', async () => {
    const rows = await db.connection().execute(async (connection) => {
      await sql`USE system.runtime`.execute(connection);
      return connection.selectFrom('queries').select('state').where('created', '<', '2020-01-01 00:00:00').execute();
    });
    assert.deepEqual(rows, []);
  });

  test('cancels the query after an early exit or an abort', async (t) => {
    const printError = t.mock.method(console, 'error');
    const lineitem = db.withSchema('tpch.sf1000').selectFrom('lineitem');
    const streamName = createUniqueName();
    for await (const row of lineitem.select(`orderkey as ${streamName}`).stream()) {
      assert.equal(typeof row[streamName], 'number');
      break;
    }
    await waitUntil('the stream is cancelled', () => hasQueryState(db, streamName, 'FAILED'));

    const aggregateAlias = createUniqueName();
    const controller = new AbortController();
    const result = lineitem
      .select(({ fn }) => fn.max('comment').as(aggregateAlias))
      .execute({ signal: controller.signal });
    await waitUntil('the query runs', () => hasQueryState(db, aggregateAlias, 'RUNNING'));
    controller.abort();
    await assert.rejects(result, { name: 'AbortError' });
    await waitUntil('the query is cancelled', () => hasQueryState(db, aggregateAlias, 'FAILED'));
    assert.equal(printError.mock.callCount(), 0);
  });

  test('rejects unsupported syntax, and a catalog as the only qualifier', async () => {
    const cases = [
      [db.insertInto('t').values({ a: 1 }).returningAll(), /no RETURNING/],
      [
        db
          .insertInto('t')
          .values({ a: 1 })
          .onConflict((conflict) => conflict.doNothing()),
        /no ON CONFLICT/,
      ],
      [db.insertInto('t').values([{ a: 1 }, { b: 1 }]), /no DEFAULT in VALUES/],
      [db.selectFrom('t').selectAll().where('a', 'ilike', 'b'), /no ILIKE/],
      [db.updateTable('t as u').set({ a: 1 }), /no table alias in UPDATE/],
      [db.selectFrom('t').selectAll().forUpdate(), /no row locks/],
      [db.deleteFrom('t as u'), /no table alias in DELETE/],
      [db.selectFrom('tpch.tiny.region').selectAll(), /withSchema\('catalog.schema'\)/],
    ];
    for (const [query, message] of cases) await assert.rejects(query.execute(), message);
    const transaction = await db.startTransaction().setAccessMode('read only').execute();
    await assert.rejects(transaction.savepoint('a').execute(), /no savepoints/);
    await transaction.rollback().execute();
  });
});
