// Typed values are the same on both engines.
const assert = require('node:assert/strict');
const { test } = require('node:test');
const { describeOnEachProtocol } = require('../support/engines');
const { readObjects } = require('../support/helpers');
const { NESTED_VALUES, SCALAR_VALUES, buildValuesQuery } = require('../support/sql-types');

const EXPECTED = {
  bool: [true, false],
  tiny: [-128, 127],
  small: [-32768, 32767],
  int: [-2147483648, 2147483647],
  big: [-9007199254740991, 42],
  single: [1.1, -3.4028235e38],
  dbl: [17, 1e21],
  dbl_small: [1e-7, -1e7],
  dbl_odd: [NaN, -Infinity],
  dec_short: ['1.50', '-0.05'],
  dec_long: ['-9999999999999999999999999999.9999999999', '0.0000000000'],
  txt: ['a "quoted", \\ text\n\t\x01é😀', ''],
  fixed: ['ab  ', 'é   '],
  bin: [Buffer.from([0, 255, 16]), Buffer.alloc(0)],
  doc: [{ a: [1, 2.5, null], b: 'é' }, 'text'],
  dt: ['2020-02-29', '1900-01-01'],
  tm: ['01:02:03.456', '23:59:59.999'],
  ts: ['2020-01-31 01:02:03.456', '1969-12-31 23:59:59.999'],
  ts_zoned: ['2020-07-01 12:00:00.000 America/Los_Angeles', '1960-01-01 00:00:00.001 +05:30'],
  months: ['1-2', '-0-3'],
  days: ['2 03:04:05.678', '-0 00:00:01.000'],
  id: ['12151fd2-7586-11e9-8f9e-2a86e4085a59', '00000000-0000-0000-0000-000000000000'],
  ip: ['10.0.0.1', '2001:db8::1'],
};
const EXPECTED_NESTED = {
  list: [['a"b', null, '😀'], []],
  lists: [[[1.5, null, NaN], null, []], [[2]]],
  dict: [{ 2: 3, 10: null, b: 1, ['__proto__']: 4 }, {}],
  by_number: [{ 10: ['2020-01-01'], 2: null }, {}],
  rec: [
    { n: 1, s: 'x', r: [{ d: '1.50' }] },
    { n: null, s: null, r: [null] },
  ],
  tuple: [
    [1, 'x'],
    [2, 'y'],
  ],
};

const mapValues = (object, convert) =>
  Object.fromEntries(Object.entries(object).map(([name, value]) => [name, convert(value)]));
const buildExpectedRows = (expected) =>
  [0, 1, 2].map((rowIndex) => mapValues(expected, (values) => values[rowIndex] ?? null));

describeOnEachProtocol('typed values', ({ client, isTrino }) => {
  const queryRows = async (query, options) => (await client.query({ query, ...options })).rows;

  test('every type', async () => {
    assert.deepEqual(
      await queryRows(buildValuesQuery({ ...SCALAR_VALUES, ...NESTED_VALUES })),
      buildExpectedRows({ ...EXPECTED, ...EXPECTED_NESTED }),
    );
  });

  test('every type, nested three deep', async () => {
    const nestedColumns = mapValues(SCALAR_VALUES, (values) =>
      values.map((value) => `ARRAY[MAP(ARRAY['k'], ARRAY[ROW(${value})])]`),
    );
    assert.deepEqual(
      await queryRows(buildValuesQuery(nestedColumns)),
      buildExpectedRows(mapValues(EXPECTED, (values) => values.map((value) => [{ k: [value] }]))),
    );
  });

  test('row fields that are quoted, named like types, repeated or unnamed', async () => {
    const query = `SELECT CAST(ROW(1, 2, 3) AS row("a b" int, "time" int, "__proto__" int)) a, CAST(ROW(1, 2) AS row(x int, x int)) b, ROW(INTERVAL '1' DAY) c`;
    assert.deepEqual(await queryRows(query), [
      { a: { 'a b': 1, time: 2, ['__proto__']: 3 }, b: [1, 2], c: ['1 00:00:00.000'] },
    ]);
  });

  test('each bigint setting applies at every depth', async () => {
    const buildQuery = (n) =>
      `SELECT n, ARRAY[MAP(ARRAY[1], ARRAY[CAST(ROW(n) AS row(x bigint))])] deep, 1 i FROM (VALUES BIGINT '${n}') t (n)`;
    const valuesByMode = {
      bigint: [7n, -9223372036854775808n],
      string: ['7', '-9223372036854775808'],
      auto: [7, '-9223372036854775808'],
      number: [7],
    };
    for (const [bigint, values] of Object.entries(valuesByMode)) {
      for (const n of values)
        assert.deepEqual(await queryRows(buildQuery(n), { bigint }), [{ n, deep: [{ 1: { x: n } }], i: 1 }]);
    }
    await assert.rejects(queryRows('SELECT ARRAY[9007199254740992] big'), {
      code: 'UNSAFE_INTEGER',
      message: /column "big".*bigint option/,
    });
    const jsonQuery = `SELECT JSON '[1, 9007199254740993]' j`;
    assert.deepEqual(await queryRows(jsonQuery, { bigint: 'bigint' }), [{ j: [1, 9007199254740993n] }]);
    await assert.rejects(queryRows(jsonQuery), { code: 'UNSAFE_INTEGER' });
  });

  test('parsers replace a base type at any depth', async () => {
    const parsers = { timestamp: (text, type) => `${type}: ${text}`, bigint: (text) => `#${text}`, DECIMAL: Number };
    const query =
      "SELECT ARRAY[ROW(TIMESTAMP '2020-01-01 00:00:00.000', NULL)] a, 9007199254740993 b, 1.50 c, CAST(NULL AS bigint) d";
    const expectedTimestamp = `${isTrino ? 'timestamp(3)' : 'timestamp'}: 2020-01-01 00:00:00.000`;
    assert.deepEqual(await queryRows(query, { parsers }), [
      { a: [[expectedTimestamp, null]], b: '#9007199254740993', c: 1.5, d: null },
    ]);
    await assert.rejects(
      queryRows('SELECT 1', { parsers: { integer: () => assert.fail('thrown by the parser') } }),
      /thrown by the parser/,
    );
  });

  test('by default, execute returns wire values and query returns typed values', async () => {
    const query = "SELECT X'ff' b, nan() n";
    const wireRows = [{ b: '/w==', n: 'NaN' }];
    const typedRows = [{ b: Buffer.from([255]), n: NaN }];
    assert.deepEqual([await readObjects(client, { query }), await queryRows(query)], [wireRows, typedRows]);
    assert.deepEqual(
      [await queryRows(query, { values: 'wire' }), await readObjects(client, { query, values: 'typed' })],
      [wireRows, typedRows],
    );
    assert.deepEqual(await readObjects(client, { query: 'SELECT 1 a, 2 a', rowMode: 'array' }), [[1, 2]]);
  });
});
