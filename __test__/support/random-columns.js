// Generates columns of random types, as SQL expressions of a row number `n`. The query must join their `source`.
const DAY_MS = 86_400_000;
const HASH_COUNT = 200;

/** Epoch milliseconds: recent, near a DST transition, historical, or thousands of years from the epoch. */
const buildEpochMillisSql = (drawBigint) =>
  `CASE ${drawBigint()} % 4 WHEN 0 THEN 1700000000000 + ${drawBigint()} % ${4000 * DAY_MS}
     WHEN 1 THEN 1806195600000 + ${drawBigint()} % 3 * ${217 * DAY_MS} + (${drawBigint()} % 9 - 4) * 1800000 - ${drawBigint()} % 2
     WHEN 2 THEN ${drawBigint()} % ${130_000 * DAY_MS} - ${60_000 * DAY_MS} ELSE ${drawBigint()} % ${6e6 * DAY_MS} - ${2e6 * DAY_MS} END`;
const buildInstantSql = (drawBigint, zone) => `from_unixtime((${buildEpochMillisSql(drawBigint)}) / 1e3, ${zone})`;
/** An instant from 1901 to 2116 with nanosecond precision. Trino only. */
const buildNanosInstantSql = (drawBigint) =>
  `(from_unixtime_nanos(${drawBigint()} % 6800000000000000000 - 2170000000000000000) AT TIME ZONE 'UTC')`;
const buildTextSql = (drawBigint) =>
  `substr('a"b\\ é😀,' || CAST(${drawBigint()} AS varchar), 1 + ${drawBigint()} % 9, ${drawBigint()} % 12)`;

/** `drawBigint()` returns SQL for a new random non-negative bigint. */
const SCALAR_GENERATORS = {
  timestamp: (drawBigint) => `CAST(${buildInstantSql(drawBigint, "'+01:00'")} AS timestamp)`,
  time: (drawBigint) => `date_add('millisecond', ${drawBigint()} % ${DAY_MS}, TIME '00:00:00')`,
  real: (drawBigint) =>
    `CASE ${drawBigint()} % 3 WHEN 0 THEN from_ieee754_32(substr(to_big_endian_64(${drawBigint()}), 5))
       WHEN 1 THEN CAST(${drawBigint()} % 10000000 / 1e2 AS real) ELSE CAST(-power(2, ${drawBigint()} % 280 - 151) AS real) END`,
  json: (drawBigint) =>
    `CAST(MAP(ARRAY['k'], ARRAY[CAST(ROW(${buildTextSql(drawBigint)}, ${drawBigint()} % 1000 / 8e0) AS row(a varchar, b double))]) AS json)`,
  uuid: (drawBigint) =>
    `CAST(regexp_replace(to_hex(md5(to_big_endian_64(${drawBigint()}))), '(.{8})(.{4})(.{4})(.{4})', '$1-$2-$3-$4-') AS uuid)`,
  boolean: (drawBigint) => `${drawBigint()} % 2 = 0`,
  bigint: (drawBigint) => `${drawBigint()} - ${drawBigint()}`,
  smallint: (drawBigint) => `CAST(${drawBigint()} % 999 - 500 AS smallint)`,
  double: (drawBigint) => `(${drawBigint()} % 1000 - 500) / CAST(${drawBigint()} % 7 AS double)`,
  decimal: (drawBigint) => `CAST(${drawBigint()} % 100000 - 50000 AS decimal(30, 0)) * 0.001`,
  varchar: buildTextSql,
  char: (drawBigint) => `CAST(${buildTextSql(drawBigint)} AS char(5))`,
  varbinary: (drawBigint) => `to_utf8(${buildTextSql(drawBigint)})`,
  date: (drawBigint) => `date_add('day', ${drawBigint()} % 99999 - 50000, DATE '2000-01-01')`,
};
/** These types are generated only on request. */
const OPTIONAL_SCALAR_GENERATORS = {
  // These zones have no ambiguous local times.
  zoned: (drawBigint) =>
    buildInstantSql(drawBigint, `ARRAY['UTC', '-03:30', '+14:00', 'Africa/Abidjan'][1 + ${drawBigint()} % 4]`),
  tinyint: (drawBigint) => `CAST(${drawBigint()} % 256 - 128 AS tinyint)`,
  integer: (drawBigint) => `CAST(${drawBigint()} % 4294967296 - 2147483648 AS integer)`,
  timeMicros: (drawBigint) => `CAST(${buildNanosInstantSql(drawBigint)} AS time(6))`,
  timestampMillis: (drawBigint) => `CAST(${buildNanosInstantSql(drawBigint)} AS timestamp(3))`,
  timestampMicros: (drawBigint) => `CAST(${buildNanosInstantSql(drawBigint)} AS timestamp(6))`,
  utcMillis: (drawBigint) => `CAST(${buildNanosInstantSql(drawBigint)} AS timestamp(3) with time zone)`,
  utcMicros: (drawBigint) => `CAST(${buildNanosInstantSql(drawBigint)} AS timestamp(6) with time zone)`,
};
const DEFAULT_TYPE_NAMES = Object.keys(SCALAR_GENERATORS);

function generateColumns(rng, typeNames = DEFAULT_TYPE_NAMES, depth = 3) {
  const keyTypeNames = typeNames.filter((name) => !['real', 'double'].includes(name));
  const drawBigint = () => `hashes[${1 + rng.nextInt(HASH_COUNT)}]`;
  const makeNullable = (generateValue) => () => `IF(${drawBigint()} % 6 > 0, ${generateValue()})`;
  const createScalarGenerator = (name) => () =>
    `(${(SCALAR_GENERATORS[name] ?? OPTIONAL_SCALAR_GENERATORS[name])(drawBigint)})`;
  const containerGenerators = {
    array: (generateItem) => () => `slice(ARRAY[${generateItem()}, ${generateItem()}], 1, ${drawBigint()} % 3)`,
    map:
      (generateValue, generateKey = createScalarGenerator(rng.pick(keyTypeNames))) =>
      () =>
        `map_filter(MAP(ARRAY[${generateKey()}], ARRAY[${generateValue()}]), (k, v) -> ${drawBigint()} % 4 > 0)`,
    row:
      (generateField, generateOtherField = makeNullable(createScalarGenerator(rng.pick(keyTypeNames)))) =>
      () =>
        `ROW(${generateField()}, ${generateOtherField()})`,
  };
  const createNestedGenerator = (name, level) =>
    makeNullable(
      level
        ? rng.pick(Object.values(containerGenerators))(createNestedGenerator(name, level - 1))
        : createScalarGenerator(name),
    );
  const buildColumns = (prefix, names, createGenerator) =>
    names.map((name) => `${createGenerator(name)()} ${prefix}_${name}`);
  const seed = rng.nextInt(1e6);
  const hashSql = `from_big_endian_64(xxhash64(to_big_endian_64((n * ${HASH_COUNT} + h) * 1000000 + ${seed})))`;
  return {
    source: `CROSS JOIN UNNEST(ARRAY[transform(sequence(1, ${HASH_COUNT}), h -> bitwise_and(${hashSql}, 9223372036854775807))]) random_source (hashes)`,
    flat: buildColumns('flat', typeNames, (name) => createNestedGenerator(name, 0)),
    nested: buildColumns('nested', typeNames, (name) => createNestedGenerator(name, depth)),
    keyed: buildColumns('keyed', keyTypeNames, (name) =>
      containerGenerators.map(createScalarGenerator('boolean'), createScalarGenerator(name)),
    ),
  };
}

module.exports = { DEFAULT_TYPE_NAMES, generateColumns };
