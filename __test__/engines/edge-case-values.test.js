// Edge-case values that occur in real tables, and that are prone to errors or corruption.
const assert = require('node:assert/strict');
const fs = require('node:fs');
const { test } = require('node:test');
const { sql } = require('../..');
const { readArrowTable } = require('../support/arrow');
const { describeOnEachProtocol, describeOnEachTrino } = require('../support/engines');
const { PACKAGE_ROOT, createTemporaryDirectory, readText } = require('../support/helpers');
const { readExternalTable } = require('../support/hive');

describeOnEachProtocol('edge-case values', ({ client, isTrino }) => {
  const selectValue = async (expression, options) =>
    (await client.query({ query: `SELECT ${expression} v`, ...options })).rows[0].v;

  test('a json value that is invalid JSON is returned as text', async () => {
    for (const text of ['a', '', '1 2', '[1, x', '99999999999999999999 bottles', 'say "hi"']) {
      const expression = `json_array_get('${JSON.stringify([text])}', 0)`;
      assert.deepEqual(await selectValue(`ARRAY[${expression}, JSON '1']`), [text, 1]);
      assert.deepEqual(JSON.parse(await readText(client, { query: `SELECT ${expression} v`, format: 'jsonl' })), {
        v: text,
      });
    }
    const query = `SELECT ARRAY[json_array_get('["a"]', 0)]`;
    assert.equal(await readText(client, { query, format: 'csv', csv: { header: false } }), '"[""a""]"\n');
  });

  test('a lone surrogate in a json value matches JSON.parse, and integers remain exact', async () => {
    const text = String.raw`{"a":"\ud83d","b\udc00":["\\ud83d \" \n é😀",9007199254740993]}`;
    const expected = JSON.parse(text.replace('9007199254740993', '"$&"'));
    assert.deepEqual(await selectValue(`json_parse('${text}')`, { bigint: 'auto' }), expected);
    const query = `SELECT ARRAY[json_parse('${text}')] v`;
    assert.deepEqual(JSON.parse(await readText(client, { query, format: 'jsonl' })).v, [JSON.parse(text)]);
    const cell = await readText(client, { query, format: 'csv', csv: { header: false } });
    assert.deepEqual(JSON.parse(cell.slice(1, -2).replaceAll('""', '"')), [JSON.parse(text)]);
  });

  test('a number in a json value loses no digit', async () => {
    const longDecimal = "CAST(DECIMAL '1234567890.123456789012' AS JSON)";
    await assert.rejects(selectValue(longDecimal), {
      code: 'UNSAFE_INTEGER',
      message: /column "v": 1234567890.123456789012 would lose digits/,
    });
    for (const bigint of ['auto', 'bigint', 'string'])
      assert.equal(await selectValue(longDecimal, { bigint }), '1234567890.123456789012');
    const exactNumbers = ['CAST(0.1 AS decimal(38, 20))', '2e23', '0.1e0 + 0.2e0', '4.9e-324'].map(
      (number) => `CAST(${number} AS JSON)`,
    );
    assert.deepEqual(await selectValue(`ARRAY[${exactNumbers}]`), [0.1, 2e23, 0.1 + 0.2, 5e-324]);
  });

  test('a double in a json value is a number in every Java number format', async () => {
    const query = `SELECT d, CAST(d AS JSON) j
      FROM (SELECT x / 7e0 * pow(10, e) d FROM UNNEST(sequence(1, 300)) a (x), UNNEST(sequence(-300, 300, 3)) b (e))`;
    const { rows } = await client.query(query);
    assert.deepEqual([rows.length, rows.filter(({ d, j }) => d !== j)], [60_300, []]);
  });

  test('a generated name does not collide with an explicit name', async (t) => {
    // PrestoDB does not support row types with both named and unnamed fields.
    const query = `SELECT CAST(ROW(1, 2) AS row(field1 integer, ${isTrino ? '' : 'field1_1'} integer)) r, 3 "a b", 4 a_b`;
    const table = await readArrowTable(client, query);
    assert.deepEqual(table.get(0).r.toJSON(), { field1: 1, field1_1: 2 });
    const directory = createTemporaryDirectory(t);
    await client.export({ query, to: `${directory}/a.json`, schemaFile: `${directory}/schema.json` });
    assert.deepEqual(JSON.parse(fs.readFileSync(`${directory}/a.json`)), {
      r: { field1: 1, field1_1: 2 },
      a_b_1: 3,
      a_b: 4,
    });
  });

  test('CSV for BigQuery preserves a NUL, and the docs state the flag that is required to load it', async (t) => {
    const directory = createTemporaryDirectory(t);
    await client.export({ query: 'SELECT chr(0) s', to: `${directory}/a.csv`, schemaFile: `${directory}/schema.json` });
    assert.equal(fs.readFileSync(`${directory}/a.csv`, 'utf8'), '"s"\n"\0"\n');
    assert.match(
      fs.readFileSync(`${PACKAGE_ROOT}/docs/export.md`, 'utf8'),
      /Load CSV with\s`[^`]*--preserve_ascii_control_characters/,
    );
  });
});

describeOnEachTrino('partitions', ({ client }) => {
  test('round-trip through the Hive connector, or are rejected', async (t) => {
    const directory = createTemporaryDirectory(t);
    const exportPartitions = (keys) =>
      client.export({
        query: sql`SELECT * FROM UNNEST(${keys}) WITH ORDINALITY t (k, n)`,
        to: `${directory}/{}.parquet`,
        partitionBy: 'k',
      });
    for (const key of ['', '\\N', '__HIVE_DEFAULT_PARTITION__']) {
      await assert.rejects(exportPartitions(['a', key]), {
        code: 'UNREPRESENTABLE_VALUE',
        message: /^row 2, column "k": .*nullif/,
      });
    }
    const keys = [null, ' ', 'a ', 'a/b', '%41', 'a\nb', '..', 'é'];
    await exportPartitions(keys);
    const properties = "format = 'PARQUET', partitioned_by = ARRAY['k']";
    const rows = await readExternalTable(client, {
      directory,
      columns: 'n bigint, k varchar',
      properties,
      orderBy: 'n',
    });
    assert.deepEqual(
      rows.map((row) => row.k),
      keys,
    );
  });
});
