// The engine receives the complete statement with its syntax intact, and error locations refer to the original text.
const assert = require('node:assert/strict');
const { test } = require('node:test');
const { sql } = require('../..');
const { runCli } = require('../support/command');
const { describeOnEachEngine, describeOnEngine } = require('../support/engines');
const { captureRejection, createRange, createRng, generateSpecialText } = require('../support/helpers');

/** Calls the `sql` tag as a template literal with `strings` and `values` would. */
const applySqlTag = (strings, values) => sql(Object.assign([...strings], { raw: strings }), ...values);

/** Returns a random integer expression and its value. The SQL has no spaces, so adjacent tokens could merge. */
function generateExpression(rng, depth) {
  const generateCommentText = () => generateSpecialText(rng).replace(/[\\\r\n]/g, '');
  const generateComment = () =>
    rng.pick(['', '', `/*${generateCommentText().replace(/[*/]/g, '')}*/`, `--${generateCommentText()}\n`]);
  const n = rng.nextInt(19) - 9;
  const text = generateSpecialText(rng);
  const leafGenerators = [
    () => [applySqlTag([String(n)], []), n],
    () => [sql`${n}`, n],
    () => [sql`length(${text})`, [...text].length],
    () => [sql`cardinality(ARRAY[${sql.list([sql`${text}--'`, sql`'a'/*"*/`])}])`, 2],
  ];
  if (!depth) return rng.pick(leafGenerators)();
  const [[a, x], [b, y]] = [0, 1].map(() => generateExpression(rng, rng.nextInt(depth)));
  return rng.pick([
    () => [applySqlTag(['(', `${generateComment()}-`, `${generateComment()})`], [a, b]), x - y],
    () => [applySqlTag(['(', '*', ')'], [a, b]), x * y + 0],
    () => [applySqlTag(['(', '/', '1+', ')'], [a, sql`/**/`, b]), x + y],
    () => [applySqlTag(['-', ''], [a]), 0 - x],
    () => [applySqlTag(['', ` --${generateCommentText()}`], [a]), x],
    () => [applySqlTag(['', `--${generateCommentText()}`, generateCommentText()], [a, sql``]), x],
    () => [sql`CASE WHEN${a}<${b}THEN${a}ELSE${b}END`, Math.min(x, y)],
    () => [sql`IF(${text}=${sql`${text}`}AND${a}IN${sql.list([x])},${b},NULL)`, y],
  ])();
}

describeOnEachEngine('SQL text', ({ client, isTrino, selectSize }) => {
  const queryFirstRow = async (query, params) => (await client.query({ query, params, rowMode: 'array' })).rows[0];

  test('statements of random fragments, comments and values keep the syntax of their templates', async () => {
    for (const seed of createRange(selectSize({ reduced: 25, full: 150 }))) {
      const rng = createRng(seed);
      const [[a, x], [b, y], [c, z]] = createRange(3).map(() => generateExpression(rng, 4));
      const query = sql`SELECT count(*),${a},${b}FROM nation WHERE${z}=${c}AND regionkey=1`;
      assert.deepEqual(await queryFirstRow(query), [5, x, y], `seed ${seed}`);
    }
  });

  test('a fragment never comments out the following filter', async () => {
    const countMatchingRows = (condition) =>
      queryFirstRow(sql`SELECT count(*) FROM nation WHERE ${condition} AND regionkey = 1`);
    assert.deepEqual(
      [await countMatchingRows(sql`nationkey < 30 -${sql`-1`}`), await countMatchingRows(sql`true -- note${sql``}`)],
      [[5], [5]],
    );
  });

  test('a regular expression keeps its backslashes', async () => {
    assert.deepEqual(await queryFirstRow(sql`SELECT regexp_extract('ad 12.5', '\d+\.\d')`), ['12.5']);
  });

  test('a Date of any magnitude is bound as the same instant or rejected', async () => {
    for (const epochMs of [2 ** 51 - 1, 1 - 2 ** 51, 3e14, -7e13])
      assert.deepEqual(await queryFirstRow('SELECT round(to_unixtime(?) * 1000)', [new Date(epochMs)]), [epochMs]);
    await assert.rejects(
      queryFirstRow(sql`SELECT count(*) FROM orders WHERE orderdate < ${new Date(8.64e15)}`),
      /71,000 years/,
    );
  });

  test("sql.typed produces the requested type, also from JavaScript's date and number formats", async () => {
    const zonedType = 'timestamp with time zone';
    const cases = [
      ['2020-01-01 00:00:00.001', zonedType, '2020-01-01 00:00:00.001 Asia/Tokyo'],
      ['2020-01-01T00:00:00.001Z', zonedType, '2020-01-01 00:00:00.001 UTC'],
      ['2020-01-01T00:00:00.001+02:00', zonedType, '2020-01-01 00:00:00.001 +02:00'],
      ['2020-01-01T00:00:00.001Z', 'timestamp', '2020-01-01 00:00:00.001'],
      ['01:02:03.004', 'time with time zone', isTrino ? '01:02:03.004+09:00' : '01:02:03.004 Asia/Tokyo'],
      ['1e-7', 'decimal', '0.0000001'],
      ['0E-10', 'decimal', '0.0000000000'],
      ['-1.25E+3', 'decimal', '-1250'],
      ['12.5e-1', 'decimal(5, 3)', '1.250'],
      ...(isTrino ? [['2020-01-01 00:00:00.123456', zonedType, '2020-01-01 00:00:00.123456 Asia/Tokyo']] : []),
    ];
    const query = sql`SELECT ${sql.list(cases.map(([text, type]) => sql.typed(text, type)))}`;
    const { rows, columns } = await client.query({ query, rowMode: 'array', timezone: 'Asia/Tokyo' });
    const getBaseType = (type) => type.replace(/\(.*\)/, '');
    assert.deepEqual(
      columns.map(({ type }, index) => [getBaseType(type), rows[0][index]]),
      cases.map(([, type, text]) => [getBaseType(type), text]),
    );
  });

  test("an error's location refers to the original text, regardless of the preceding parameters", async () => {
    const values = ['😀\n'.repeat(50), 1];
    for (const errorPromise of [
      client.query("SELECT ?,\n  '😀', ?, nothing", values),
      client.query(sql`SELECT ${values[0]},\n  '😀', ${sql`${1}`}, nothing`),
    ].map(captureRejection)) {
      const { location, message } = await errorPromise;
      assert.deepEqual([location, message.slice(0, 10)], [{ lineNumber: 2, columnNumber: 11 }, 'line 2:11:']);
    }
  });

  test('SQL may have a byte-order mark and a trailing semicolon', async () => {
    for (const query of ['SELECT 1;', '\ufeffSELECT 1', '\ufeffSELECT 1 -- ;\r\n ; ; -- done\r\n', sql`SELECT ${1};`])
      assert.deepEqual(await queryFirstRow(query), [1]);
    await assert.rejects(queryFirstRow('SELECT 1; SELECT 2'), { code: 'SYNTAX_ERROR' });
  });

  test('Korean text in a JSON clientInfo is preserved', async () => {
    const { queryId } = await client.query({ query: 'SELECT 1', clientInfo: '{"team":"데이터"}' });
    assert.deepEqual(JSON.parse((await client.status(queryId)).session.clientInfo), { team: '데이터' });
  });

  test('USE is rejected if the session headers cannot represent the schema name', async () => {
    const session = client.session();
    for (const name of ['a_数据', 'a ', 'é'])
      await client.query(sql`CREATE SCHEMA IF NOT EXISTS memory.${sql.identifier(name)}`);
    for (const name of ['a_数据', 'a '])
      await assert.rejects(session.query(sql`USE memory.${sql.identifier(name)}`), /cannot store the name/);
    await session.query('USE /* 数据 */ memory."é"');
    assert.deepEqual((await session.query('SHOW TABLES')).rows, []);
  });
});

describeOnEngine('trino-476', 'SQL text', ({ client, url }) => {
  test('a ? in a row pattern is not a placeholder', async () => {
    const query = `SELECT l FROM (VALUES 1, 2, 3) pattern (n) MATCH_RECOGNIZE (
      ORDER BY n MEASURES LAST(n) AS l PATTERN ((A B?)?? C) DEFINE A AS n > ?) WHERE l > ?`;
    assert.deepEqual((await client.query(query, [0, 2])).rows, [{ l: 3 }]);
  });

  test('the command runs a statement with a routine body, and locates an error after a parameter', async () => {
    const routine =
      'WITH FUNCTION f(x int) RETURNS int BEGIN IF x > 1 THEN RETURN 0; END IF; RETURN x; END SELECT f(1) n;';
    assert.deepEqual(await runCli(url, [routine]), { status: 0, stdout: '"n"\n1\n', stderr: '' });
    const { stderr } = await runCli(url, ['--param', 'a long\nvalue', 'SELECT ?, nothing']);
    assert.deepEqual(stderr.split('\n').slice(1), ['1 | SELECT ?, nothing', '              ^', '']);
  });
});
