// SQL literals of every type that both engines support, by column name.
const SCALAR_VALUES = {
  bool: ['true', 'false'],
  tiny: ["TINYINT '-128'", "TINYINT '127'"],
  small: ["SMALLINT '-32768'", "SMALLINT '32767'"],
  int: ["INTEGER '-2147483648'", '2147483647'],
  big: ["BIGINT '-9007199254740991'", "BIGINT '42'"],
  single: ["REAL '1.1'", "REAL '-3.4028235E38'"],
  dbl: ['17e0', '1e21'],
  dbl_small: ['1e-7', '-1e7'],
  dbl_odd: ['nan()', '-infinity()'],
  dec_short: ["DECIMAL '1.50'", "DECIMAL '-0.05'"],
  dec_long: ["CAST('-9999999999999999999999999999.9999999999' AS decimal(38, 10))", 'CAST(0 AS decimal(38, 10))'],
  txt: [`'a "quoted", \\ text' || chr(10) || chr(9) || chr(1) || 'é😀'`, "''"],
  fixed: ["CAST('ab' AS char(4))", "CAST('é' AS char(4))"],
  bin: ["X'00ff10'", "X''"],
  doc: [`JSON '{"a":[1,2.5,null],"b":"é"}'`, `JSON '"text"'`],
  dt: ["DATE '2020-02-29'", "DATE '1900-01-01'"],
  tm: ["TIME '01:02:03.456'", "TIME '23:59:59.999'"],
  ts: ["TIMESTAMP '2020-01-31 01:02:03.456'", "TIMESTAMP '1969-12-31 23:59:59.999'"],
  ts_zoned: ["TIMESTAMP '2020-07-01 12:00:00.000 America/Los_Angeles'", "TIMESTAMP '1960-01-01 00:00:00.001 +05:30'"],
  months: ["INTERVAL '1-2' YEAR TO MONTH", "INTERVAL -'3' MONTH"],
  days: ["INTERVAL '2 03:04:05.678' DAY TO SECOND", "INTERVAL -'1' SECOND"],
  id: ["UUID '12151fd2-7586-11e9-8f9e-2a86e4085a59'", "UUID '00000000-0000-0000-0000-000000000000'"],
  ip: ["IPADDRESS '10.0.0.1'", "IPADDRESS '2001:db8::1'"],
};

const NESTED_VALUES = {
  list: ["ARRAY['a\"b', NULL, '😀']", 'ARRAY[]'],
  lists: ['ARRAY[ARRAY[1.5e0, NULL, nan()], NULL, ARRAY[]]', 'ARRAY[ARRAY[2e0]]'],
  dict: ["MAP(ARRAY['b', '10', '2', '__proto__'], ARRAY[1, NULL, 3, 4])", 'MAP()'],
  by_number: ["MAP(ARRAY[10, 2], ARRAY[ARRAY[DATE '2020-01-01'], NULL])", 'MAP()'],
  rec: [
    "CAST(ROW(1, 'x', ARRAY[ROW(1.50)]) AS row(n bigint, s varchar, r array(row(d decimal(3, 2)))))",
    'CAST(ROW(NULL, NULL, ARRAY[NULL]) AS row(n bigint, s varchar, r array(row(d decimal(3, 2)))))',
  ],
  tuple: ["ROW(1, 'x')", "ROW(2, 'y')"],
};

/** Returns a query of three ordered rows: the two values of each column, then NULLs. */
function buildValuesQuery(columns) {
  const names = Object.keys(columns);
  const buildRow = (index) => `(${index}, ${names.map((name) => columns[name][index] ?? 'NULL').join(', ')})`;
  return `SELECT ${names.join(', ')} FROM (VALUES ${[0, 1, 2].map(buildRow).join(', ')}) t (position_, ${names.join(', ')}) ORDER BY position_`;
}

module.exports = { NESTED_VALUES, SCALAR_VALUES, buildValuesQuery };
