// `insert` stores a value unchanged or rejects it. An ambiguous value requires an option.
const assert = require('node:assert/strict');
const { test } = require('node:test');
const { describeOnEachEngine } = require('../support/engines');
const { createTable } = require('../support/insert-round-trip');

class User {
  #id = 7;

  get userId() {
    return this.#id;
  }
}

describeOnEachEngine('inserted values', ({ client }) => {
  const selectRows = async (table, expressions) =>
    (await client.query(`SELECT ${expressions} FROM ${table} ORDER BY 1`, { rowMode: 'array' })).rows;
  const assertRejected = (options, message) =>
    assert.rejects(client.insert(options), { code: 'UNREPRESENTABLE_VALUE', message, rowCount: 0 });

  test('a getter fills a column or a field, and an object with nothing to read is an error', async (t) => {
    const table = await createTable(
      t,
      client,
      '(userid integer, r row(userid integer), doc json, m map(varchar, integer))',
    );
    await client.insert({ table, rows: [new User(), { r: new User() }] });
    assert.deepEqual(await selectRows(table, 'userid, r.userid'), [
      [7, null],
      [null, 7],
    ]);
    await client.insert({ table, rows: [Object.defineProperty({ r: [1] }, 'userId', { get: () => 8 })] });
    assert.deepEqual((await selectRows(table, 'userid, r.userid'))[1], [8, 1]);
    await assertRejected({ table, rows: [new (class Other {})()] }, /has no property for any column/);
    await assertRejected({ table, rows: [{ doc: [new User()] }] }, /would become \{\}/);
    await assertRejected({ table, rows: [{ m: new User() }] }, /would become an empty map/);
  });

  test('JSON.rawJSON is its number', async (t) => {
    const table = await createTable(t, client, '(doc json)');
    await client.insert({ table, rows: [{ doc: { id: JSON.rawJSON('9007199254740993') } }] });
    assert.deepEqual(await selectRows(table, 'json_format(doc)'), [['{"id":9007199254740993}']]);
  });

  test('a string that could be JSON text needs the json option, whatever else its row has', async (t) => {
    const query = `SELECT * FROM (VALUES (1, JSON '42'), (2, JSON '"x"')) t (n, doc)`;
    const table = await createTable(t, client, `AS ${query} WITH NO DATA`);
    const mapRows = async () => (await client.execute(query, { objectMode: true })).map((row) => row);
    await assertRejected({ table, rows: await mapRows() }, /set the json option/);
    await client.insert({ table, rows: await mapRows(), json: 'text' });
    assert.deepEqual(await selectRows(table, 'n, json_format(doc)'), [
      [1, '42'],
      [2, '"x"'],
    ]);
  });

  test('a copy distinguishes JSON null from SQL NULL, at any depth', async (t) => {
    const query = "SELECT n, doc, ARRAY[doc] docs FROM (VALUES (1, JSON 'null'), (2, NULL)) t (n, doc)";
    const table = await createTable(t, client, `AS ${query} WITH NO DATA`);
    const { rows } = await client.query(`${query} ORDER BY n`);
    assert.deepEqual(rows[0], { n: 1, doc: null, docs: [null] });
    await client.insert({ table, rows });
    assert.deepEqual(await selectRows(table, 'n, doc IS NULL, docs[1] IS NULL'), [
      [1, false, false],
      [2, true, true],
    ]);
  });

  test('JSON null is NULL in a column of another type', async (t) => {
    const table = await createTable(t, client, '(s varchar, m map(varchar, varchar))');
    await client.insert({ table, rows: (await client.query("SELECT JSON 'null' s, JSON 'null' m")).rows });
    assert.deepEqual(await selectRows(table, 's, m'), [[null, null]]);
  });

  test('a local time that is not exactly one instant is an error', async (t) => {
    const table = await createTable(t, client, '(moment timestamp with time zone)');
    const { rows } = await client.query(
      "SELECT from_unixtime(t, 'Europe/Paris') moment FROM UNNEST(ARRAY[1792888200, 1792891800]) x (t)",
    );
    await assertRejected({ table, rows }, /02:30:00.000 Europe\/Paris is not exactly one instant/);
    await assertRejected({ table, rows: [{ moment: '2026-10-25 02:00:00' }], timezone: 'Europe/Paris' }, /one instant/);
    await assert.rejects(client.insert({ table, rows: [{ moment: '2026-03-29 02:30:00 Europe/Paris' }] }), {
      rowCount: 0,
    });
    const nearChange = ['01:59:59', '03:00:00'].map((time) => ({ moment: `2026-10-25 ${time} Europe/Paris` }));
    await client.insert({ table, rows: nearChange });
    assert.deepEqual(await selectRows(table, 'to_unixtime(moment)'), [[1792886399], [1792893600]]);
  });

  test('a string for varbinary needs the binary option, unless it comes from a varbinary column', async (t) => {
    const table = await createTable(t, client, '(bytes varbinary)');
    await assertRejected({ table, rows: [{ bytes: 'test' }] }, /set the binary option/);
    await assertRejected({ table, rows: (await client.query("SELECT 'test' bytes")).rows }, /set the binary option/);
    const parsers = { varbinary: () => 'deadbeef' };
    await assertRejected(
      { table, rows: (await client.query("SELECT X'00' bytes", { parsers })).rows },
      /set the binary option/,
    );
    await assertRejected({ table, rows: [{ bytes: '7g' }], binary: 'hex' }, /is not hex/);
    for (const [binary, bytes] of Object.entries({ utf8: 'test', hex: '74657374', base64: 'dGVzdA==' }))
      await client.insert({ table, rows: [{ bytes }], binary });
    await client.insert({ table, rows: await client.execute("SELECT to_utf8('test') bytes", { objectMode: true }) });
    assert.deepEqual(await selectRows(table, 'from_utf8(bytes)'), Array(4).fill(['test']));
  });

  test('a zero Duration and a map as entries are accepted, and a rejected Temporal value is shown', async (t) => {
    const table = await createTable(
      t,
      client,
      "AS SELECT INTERVAL '1' MONTH i, MAP(ARRAY['a'], ARRAY[1]) m, localtimestamp moment WITH NO DATA",
    );
    const moment = Temporal.Instant.from('2027-01-31T12:00:00.123456789Z');
    await assertRejected(
      { table, rows: [{ moment }] },
      /Instant 2027-01-31T12:00:00.123456789Z .* round it to 3 fractional/,
    );
    await client.insert({ table, rows: [{ i: new Temporal.Duration(), m: [{ key: 'a', value: 1 }] }] });
    assert.deepEqual(await selectRows(table, 'i, m'), [['0-0', { a: 1 }]]);
  });
});
