// Each output format is read back by third-party programs.
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { pipeline } = require('node:stream/promises');
const { test } = require('node:test');
const { sql } = require('../..');
const { describeOnEachProtocol, describeOnEachTrino } = require('../support/engines');
const { createTemporaryDirectory, readItems, readText } = require('../support/helpers');
const { readExternalTable } = require('../support/hive');
const { NESTED_VALUES, SCALAR_VALUES, buildValuesQuery } = require('../support/sql-types');
const { runPython } = require('../support/external-programs');

const formatDay = (text) => `day ${Date.parse(text) / 86_400_000}`;
const formatNanoseconds = (iso, extraNanoseconds = 0n) =>
  `${BigInt(Date.parse(`${iso}Z`)) * 1_000_000n + extraNanoseconds} ns`;

// For each column: the DuckDB type for reading it from text, and its two values as read_exports.py formats them.
const EXPECTED = {
  bool: ['BOOLEAN', true, false],
  tiny: ['TINYINT', '-128', '127'],
  small: ['SMALLINT', '-32768', '32767'],
  int: ['INTEGER', '-2147483648', '2147483647'],
  big: ['BIGINT', '-9007199254740991', '42'],
  single: ['FLOAT', Math.fround(1.1), Math.fround(-3.4028235e38)],
  dbl: ['DOUBLE', 17, 1e21],
  dbl_small: ['DOUBLE', 1e-7, -1e7],
  dbl_odd: ['DOUBLE', 'NaN', '-Infinity'],
  dec_short: ['DECIMAL(3,2)', '1.50', '-0.05'],
  dec_long: ['DECIMAL(38,10)', '-9999999999999999999999999999.9999999999', '0.0000000000'],
  txt: ['VARCHAR', 'a "quoted", \\ text\n\t\x01é😀', ''],
  fixed: ['VARCHAR', 'ab  ', 'é   '],
  bin: ['BLOB', 'AP8Q', ''],
  doc: ['VARCHAR', '{"a":[1,2.5,null],"b":"é"}', '[]'],
  dt: ['DATE', formatDay('2020-02-29'), formatDay('1900-01-01')],
  tm: ['TIME', formatNanoseconds('1970-01-01T01:02:03.456'), formatNanoseconds('1970-01-01T23:59:59.999')],
  ts: ['TIMESTAMP', formatNanoseconds('2020-01-31T01:02:03.456'), formatNanoseconds('1969-12-31T23:59:59.999')],
  ts_zoned: [
    'TIMESTAMPTZ',
    `${formatNanoseconds('2020-07-01T19:00:00')} UTC`,
    `${formatNanoseconds('1959-12-31T18:30:00.001')} UTC`,
  ],
  months: ['VARCHAR', '1-2', '-0-3'],
  days: ['VARCHAR', '2 03:04:05.678', '-0 00:00:01.000'],
  id: ['VARCHAR', '12151fd2-7586-11e9-8f9e-2a86e4085a59', '00000000-0000-0000-0000-000000000000'],
  ip: ['VARCHAR', '10.0.0.1', '2001:db8::1'],
  list: ['VARCHAR[]', ['a"b', null, '😀'], []],
  lists: ['DOUBLE[][]', [[1.5, null, 'NaN'], null, []], [[2]]],
  dict: ['MAP(VARCHAR, INTEGER)', { 2: '3', 10: null, b: '1', ['__proto__']: '4' }, {}],
  by_number: ['MAP(INTEGER, DATE[])', { 10: [formatDay('2020-01-01')], 2: null }, {}],
  rec: [
    'STRUCT(n BIGINT, s VARCHAR, r STRUCT(d DECIMAL(3,2))[])',
    { n: '1', s: 'x', r: [{ d: '1.50' }] },
    { n: null, s: null, r: [null] },
  ],
  limits: ['BIGINT', '-9223372036854775808', '9223372036854775807'],
  zero: ['DOUBLE', -0, 0],
  nano: [
    'TIMESTAMP_NS',
    formatNanoseconds('2020-01-01T00:00:00.123', 456_789n),
    formatNanoseconds('1969-12-31T23:59:59.999', 999_999n),
  ],
  pico: ['VARCHAR', '2020-01-01 00:00:00.123456789012', '0001-01-01 00:00:00.000000000001'],
};
const COLUMNS = {
  ...SCALAR_VALUES,
  ...NESTED_VALUES,
  // When it reads text, DuckDB would strip the quotes from a JSON string.
  doc: [SCALAR_VALUES.doc[0], "JSON '[]'"],
  limits: ["BIGINT '-9223372036854775808'", '9223372036854775807'],
  zero: ["DOUBLE '-0.0'", '0e0'],
  nano: ["TIMESTAMP '2020-01-01 00:00:00.123456789'", "TIMESTAMP '1969-12-31 23:59:59.999999999'"],
  pico: ["TIMESTAMP '2020-01-01 00:00:00.123456789012'", "TIMESTAMP '0001-01-01 00:00:00.000000000001'"],
};
// pyarrow infers types from JSON, so it reads only the columns whose values have a single JSON type.
const UNIFORM_COLUMNS = ['bool', 'limits', 'dbl', 'dbl_small', 'dec_long', 'txt', 'bin', 'id', 'list', 'rec'];
const pickProperties = (object, names) => Object.fromEntries(names.map((name) => [name, object[name]]));

describeOnEachProtocol('formats', ({ client, isTrino }) => {
  const names = Object.keys(EXPECTED).filter((name) => isTrino || !['nano', 'pico'].includes(name));

  async function writeAndReadBack(t, querySuffix) {
    const directory = createTemporaryDirectory(t);
    const writeResultFile = async (file, format, columns) =>
      pipeline(
        await client.execute({ query: buildValuesQuery(pickProperties(COLUMNS, columns)) + querySuffix, format }),
        fs.createWriteStream(path.join(directory, file)),
      );
    for (const format of ['parquet', 'arrow', 'jsonl', 'csv']) await writeResultFile(`data.${format}`, format, names);
    await writeResultFile('uniform.jsonl', 'jsonl', UNIFORM_COLUMNS);
    fs.writeFileSync(
      path.join(directory, 'types.json'),
      JSON.stringify(Object.fromEntries(names.map((name) => [name, EXPECTED[name][0]]))),
    );
    return runPython(path.join(__dirname, '../support/read_exports.py'), directory);
  }

  test('DuckDB and pyarrow read back every type', async (t) => {
    const { results } = await writeAndReadBack(t, '');
    assert.equal(Object.keys(results).length, 8);
    for (const [reader, rows] of Object.entries(results)) {
      for (const name of reader === 'pyarrow jsonl' ? UNIFORM_COLUMNS : names) {
        assert.deepEqual(
          [reader, name, ...rows.map((row) => row[name])],
          [reader, name, ...EXPECTED[name].slice(1), null],
        );
      }
    }
  });

  test('DuckDB and pyarrow read back an empty result', async (t) => {
    const output = await writeAndReadBack(t, ' LIMIT 0');
    assert.deepEqual([output.names, Object.values(output.results)], [names, Array(7).fill([])]);
  });

  test('csv and jsonl are the same on every engine', async () => {
    const query =
      "SELECT CAST(NULL AS varchar) a, '' b, MAP(ARRAY['z', 'y'], ARRAY[ARRAY[1], NULL]) c, ROW(1, true) d, -1.50 e, true f, JSON '{\"x\":1}' f";
    assert.equal(
      await readText(client, { query, format: 'csv' }),
      '"a","b","c","d","e","f","f"\n,"","{""y"":null,""z"":[1]}","[1,true]",-1.50,true,"{""x"":1}"\n',
    );
    assert.equal(
      await readText(client, { query, format: 'jsonl' }),
      '{"a":null,"b":"","c":{"y":null,"z":[1]},"d":[1,true],"e":"-1.50","f_1":true,"f_2":{"x":1}}\n',
    );
  });

  test('the error for an unrepresentable value states the row and column', async () => {
    const cases = [["TIMESTAMP '2020-11-01 01:30:00 America/Los_Angeles'", /is ambiguous/]];
    if (isTrino) cases.push(["TIMESTAMP '9999-01-01 00:00:00.000000001'", /1678 to 2261/]);
    for (const [value, message] of cases) {
      const readPromise = readItems(client, {
        query: `SELECT * FROM (VALUES ARRAY[], ARRAY[NULL, ${value}]) t (c)`,
        format: 'parquet',
      });
      await assert.rejects(readPromise, {
        code: 'UNREPRESENTABLE_VALUE',
        message: new RegExp(`^row 2, column "c": .*${message.source}`),
      });
    }
  });
});

describeOnEachTrino('the hive format', ({ client }) => {
  /** Exports `query`, and asserts that an external table with the same column types returns the same rows. */
  async function assertHiveRoundTrip(t, query, hive) {
    const directory = createTemporaryDirectory(t);
    await client.export({ query, to: path.join(directory, 'part'), format: 'hive', hive });
    const { columns, rows } = await client.query(query);
    // Trino 434 reads past the end of a short varchar(n) that is not ASCII.
    const types = columns.map(({ name, type }) => `${name} ${type.replace(/varchar\(\d+\)/g, 'varchar')}`);
    const properties = `format = 'TEXTFILE'${hive ? ", textfile_field_separator_escape = '\\'" : ''}`;
    assert.deepEqual(await readExternalTable(client, { directory, columns: types.join(), properties }), rows);
  }
  const buildSingleColumnQuery = (...expressions) =>
    `SELECT * FROM (VALUES ${expressions.map((expression) => `ROW(${expression})`)}) t (c)`;

  test('round-trips with the default separators', async (t) => {
    const scalars = pickProperties(SCALAR_VALUES, [
      'bool',
      'tiny',
      'small',
      'int',
      'big',
      'single',
      'dbl',
      'dbl_small',
      'dbl_odd',
      'dec_short',
      'dec_long',
      'fixed',
      'bin',
      'dt',
      'ts',
    ]);
    const rec = [NESTED_VALUES.rec[0], NESTED_VALUES.rec[1].replace('ARRAY[NULL]', 'ARRAY[NULL, NULL]')];
    const txt = ['\'a,"b" \\n é😀\' || chr(9) || chr(2)', "''"];
    await assertHiveRoundTrip(
      t,
      buildValuesQuery({
        ...scalars,
        ...pickProperties(NESTED_VALUES, ['list', 'lists', 'dict', 'by_number']),
        rec,
        txt,
      }),
    );
    await assertHiveRoundTrip(t, 'SELECT * FROM orders ORDER BY orderkey LIMIT 3000');
    await assertHiveRoundTrip(t, buildSingleColumnQuery("'a'", "''", 'NULL', "''"));
    await assertHiveRoundTrip(t, buildSingleColumnQuery("ARRAY['', '']", "ARRAY['a', '']", 'ARRAY[]'));
    await assertHiveRoundTrip(t, buildSingleColumnQuery("MAP(ARRAY[''], ARRAY[''])", "MAP(ARRAY['a'], ARRAY[NULL])"));
    await assertHiveRoundTrip(t, buildSingleColumnQuery("CAST(ROW('', '') AS row(a varchar, b varchar))"));
  });

  test('with an escape character, separators and \\N round-trip', async (t) => {
    await assertHiveRoundTrip(
      t,
      buildSingleColumnQuery("chr(65279) || 'a'", "'a' || chr(1) || 'b'", "'\\N'", "'ends in \\'", 'NULL'),
      {
        escape: true,
      },
    );
    await assertHiveRoundTrip(
      t,
      buildSingleColumnQuery("MAP(ARRAY[chr(3) || chr(2)], ARRAY[ARRAY[chr(4), '\\N', NULL]])"),
      {
        escape: '\\',
      },
    );
  });

  test('a value that would not round-trip is rejected', async () => {
    for (const [validValue, invalidValue] of [
      ["'a'", "'a' || chr(10)"],
      ["'a'", 'chr(13)'],
      ["'a'", 'chr(1)'],
      ["'a'", "'\\N'"],
      ["ARRAY['a']", 'ARRAY[chr(2)]'],
      ["ARRAY['a']", "ARRAY['']"],
      ["ARRAY['a']", 'ARRAY[NULL]'],
    ]) {
      await assert.rejects(
        readText(client, { query: buildSingleColumnQuery(validValue, invalidValue), format: 'hive' }),
        {
          code: 'UNREPRESENTABLE_VALUE',
          message: /^row 2, column "c"/,
        },
      );
    }
    await assert.rejects(
      readText(client, { query: sql`SELECT ${[[[[[[[[1]]]]]]]]} c`, format: 'hive' }),
      /nests more deeply/,
    );
  });
});
