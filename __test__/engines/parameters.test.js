// Parameters are never interpreted as SQL, and round-trip unchanged.
const assert = require('node:assert/strict');
const { test } = require('node:test');
const { sql } = require('../..');
const { assertLessThan } = require('../support/assertions');
const { describeOnEachEngine } = require('../support/engines');
const { captureRejection, createRange, createRng, generateDouble, generateSpecialText } = require('../support/helpers');

/** Returns a generator of `[parameter, expectedResult]` pairs of one random type. */
function createPairGenerator(rng, depth = 0) {
  const createIdentityGenerator = (generateValue) => () => Array(2).fill(generateValue());
  const generateInteger = () => rng.pick([1, -1]) * rng.nextInt(2 ** rng.nextInt(54)) + 0;
  const scalarGenerators = [
    createIdentityGenerator(() => rng.nextBoolean(0.5)),
    createIdentityGenerator(() => generateSpecialText(rng)),
    createIdentityGenerator(() => Buffer.from(rng.nextArray(5, () => rng.nextInt(256)))),
    createIdentityGenerator(() => rng.nextInt(2 ** 32) - 2 ** 31),
    () => {
      const value = rng.pick([1, -1]) * (2 ** 32 + rng.nextInt(2 ** 52));
      return [value, BigInt(value)];
    },
    createIdentityGenerator(() => rng.pick([2n ** 63n - 1n, -(2n ** 63n), BigInt(generateInteger())])),
    createIdentityGenerator(() => {
      const value = generateDouble(rng) || -0;
      return Number.isSafeInteger(value) && !Object.is(value, -0) ? value + 0.5 : value;
    }),
    createIdentityGenerator(() => rng.pick([NaN, Infinity, -Infinity, 2 ** 53, 1e300])),
    () => {
      const date = new Date(rng.nextInt(2e14) - 5e13);
      return [date, date.toISOString().replace('T', ' ').replace('Z', ' UTC')];
    },
  ];
  const containerGenerators = [
    (generateItem) => {
      const pairs = rng.nextArray(3, () => (rng.nextBoolean(0.2) ? [null, null] : generateItem()));
      return [0, 1].map((side) => pairs.map((pair) => pair[side]));
    },
    (generateItem) => {
      const entries = [...new Map(rng.nextArray(3, () => [generateSpecialText(rng), generateItem()]))];
      const selectEntries = (index) => entries.map(([key, pair]) => [key, pair[index]]);
      return [new Map(selectEntries(0)), Object.fromEntries(selectEntries(1))];
    },
  ];
  if (depth >= 2 || rng.nextBoolean(0.7)) return rng.pick(scalarGenerators);
  const generateContainer = rng.pick(containerGenerators);
  const generateItem = createPairGenerator(rng, depth + 1);
  return () => generateContainer(generateItem);
}

describeOnEachEngine('parameters', ({ client, isTrino, selectSize }) => {
  const queryRows = async (query, params) =>
    (await client.query({ query, params, rowMode: 'array', bigint: 'bigint' })).rows;

  test('random values of every type round-trip', async () => {
    for (const seed of createRange(selectSize({ reduced: 6, full: 25 }))) {
      const rng = createRng(seed);
      const pairs = [[null, null], ...createRange(30).map(() => createPairGenerator(rng)())];
      const [row] = await queryRows(
        `SELECT ${pairs.map(() => '?')}`,
        pairs.map(([parameter]) => parameter),
      );
      assert.deepEqual(
        row,
        pairs.map(([, expected]) => expected),
        `seed ${seed}`,
      );
    }
  });

  test('identifiers with special characters are quoted', async () => {
    const rng = createRng(1);
    const names = createRange(60).map((n) => `${generateSpecialText(rng)}${n}`);
    const { rows } = await client.query(
      sql`SELECT ${sql.list(names.map((name) => sql`${name} AS ${sql.identifier(name)}`))}`,
    );
    assert.deepEqual(rows, [Object.fromEntries(names.map((name) => [name, name]))]);
    assert.deepEqual(await queryRows(sql`SELECT count(*) FROM ${sql.identifier('tpch', 'tiny', 'region')}`), [[5n]]);
  });

  test('a ? in a string, an identifier or a comment is not a placeholder', async () => {
    const query = `SELECT '?''?' "?", /* ? ' */ 1-? -- ? "\n, 2 -?`;
    assert.deepEqual(await queryRows(query, [-1, -2.5]), [["?'?", 2, 4.5]]);
  });

  test('a parameter never changes the syntax of the statement', async () => {
    await assert.rejects(queryRows("SELECT 'a'?", ['b']), { code: 'SYNTAX_ERROR' });
    assert.deepEqual(await queryRows('SELECT * FROM (VALUES 2, 1) t (a) ORDER BY ?, a DESC', [1]), [[2], [1]]);
    assert.deepEqual(await queryRows('SELECT count(*) FROM (VALUES 2, 1) t (a) GROUP BY (?)', [7]), [[2n]]);
  });

  test('LIMIT and OFFSET', async () => {
    assert.equal((await queryRows('SELECT * FROM nation limit /* rows */ ?', [3])).length, 3);
    if (isTrino)
      assert.equal((await queryRows(sql`SELECT * FROM nation OFFSET ${20n} FETCH FIRST ${10} ROWS ONLY`)).length, 5);
  });

  test('long arrays and maps', async () => {
    const entries = createRange(1000).map((n) => [`k${n}`, n]);
    assert.deepEqual(await queryRows('SELECT ?, ?', [createRange(1000), new Map(entries)]), [
      [createRange(1000), Object.fromEntries(entries)],
    ]);
  });

  test('IN and NOT IN, with parentheses or without', async () => {
    for (const [keys, matchCount] of [
      [[1, 2], 2n],
      [[], 0n],
      [createRange(2000), 24n],
    ]) {
      const list = sql.list(keys);
      const buildCountQuery = (condition) => sql`(SELECT count(*) FROM nation WHERE nationkey ${condition})`;
      const query = sql`SELECT ${buildCountQuery(sql`IN (${list})`)}, ${buildCountQuery(sql`in ${list}`)}, ${buildCountQuery(sql`NOT IN (${list})`)}`;
      assert.deepEqual(await queryRows(query), [[matchCount, matchCount, 25n - matchCount]]);
    }
  });

  test('sql.typed keeps every digit', async () => {
    const cases = [
      ['1.50', 'decimal'],
      ['-1.500', 'decimal(10, 3)'],
      ['2020-02-29', 'DATE'],
      ['-2 03:04:05.678', 'interval day to second'],
      ['10.0.0.1', 'ipaddress'],
      [`2020-01-01 00:00:00.123${isTrino ? '456789' : ''} Asia/Tokyo`, 'timestamp with time zone'],
    ];
    assert.deepEqual(await queryRows(sql`SELECT ${sql.list(cases.map(([text, type]) => sql.typed(text, type)))}`), [
      cases.map(([text]) => text),
    ]);
  });

  test('500 kB of SQL, and a 400 kB value', async () => {
    const text = "it's ? ".repeat(60_000);
    assert.deepEqual(await queryRows(`/* ${'? '.repeat(250_000)} */ SELECT ?`, [text]), [[text]]);
  });
});

describeOnEachEngine('parameters in context', ({ client, isTrino }) => {
  const selectValue = async (query, params, options) =>
    (await client.query({ query, params, rowMode: 'array', ...options })).rows[0][0];

  test('a Date read from a date or a timestamp equals that value in any session time zone', async () => {
    const options = { timezone: 'America/New_York', dates: 'date' };
    for (const value of ["DATE '1998-08-02'", "TIMESTAMP '1998-08-02 00:00:00'"]) {
      const date = await selectValue(`SELECT ${value}`, undefined, options);
      assert.deepEqual(date, new Date('1998-08-02'));
      assert.equal(await selectValue(`SELECT ${value} = ?`, [date], options), true);
      assert.equal(await selectValue('SELECT to_unixtime(?)', [new Date(date)], options), date / 1000);
    }
  });

  test('50,000 ids of 11 digits fit in a statement', async () => {
    const ids = createRange(50_000).map((n) => 1e10 + n);
    for (const value of [sql.list(ids), sql.list(ids.map(BigInt)), ids])
      assertLessThan(sql.render(sql`SELECT 1 WHERE 1 IN (${value})`).length, 700_000, 'statement length');
    const someIds = [-1, 0, 5, ...ids.slice(0, 300)];
    assert.equal(
      await selectValue(sql`SELECT ${ids[7]} IN ${sql.list(someIds)} AND contains(${someIds}, ${ids[299]})`),
      true,
    );
    assert.equal(await selectValue('SELECT typeof(?)', [[1n, 2n]]), 'array(bigint)');
  });

  test('INTERVAL accepts a number parameter', async () => {
    const query = "SELECT ARRAY[DATE '2027-01-10' + INTERVAL ? DAY, DATE '2027-01-10' + INTERVAL ? DAY]";
    assert.deepEqual(await selectValue(query, [3, -3]), ['2027-01-13', '2027-01-07']);
  });

  test('the error for a string compared with a date, or an array after IN, suggests sql.date or sql.list', async () => {
    await assert.rejects(client.query('SELECT 1 FROM orders WHERE orderdate = ?', ['1998-08-02']), /pass sql\.date/);
    for (const list of ['(?)', '?'])
      await assert.rejects(client.query(`SELECT 1 FROM orders WHERE orderkey IN ${list}`, [[1, 2]]), /pass sql\.list/);
  });

  if (isTrino) return;
  test("the error for a PREPARE that exceeds PrestoDB's header limit states the limit", async () => {
    const error = await captureRejection(client.session().query(`PREPARE p FROM SELECT '${'x'.repeat(9000)}'`));
    assert.match(error.message, /limits to 8 kB/);
    assert.equal(error.mayHaveCommitted, undefined);
  });
});
