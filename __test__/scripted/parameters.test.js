// Parameters are never interpreted as SQL, and their values are preserved.
const assert = require('node:assert/strict');
const { test } = require('node:test');
const { sql } = require('../..');
const { createNumberPages, startMockCoordinator } = require('../support/coordinator');
const { createRange } = require('../support/helpers');

test('invalid parameters are rejected before any request is sent', async (t) => {
  const server = await startMockCoordinator(t, createNumberPages(1));
  const client = server.createClient();
  const cyclic = [];
  cyclic.push(cyclic);
  const invalidCases = [
    [/got undefined/, 'SELECT ?', [undefined]],
    [/got undefined/, 'SELECT ?', [Array(1)]],
    [/got undefined/, sql`SELECT 1 IN (${sql.list(Array(1))})`],
    [/got object/, 'SELECT ?', [{ text: '1', pieces: ['1'], values: [] }]],
    [/2 \? placeholders, but params has 1/, 'SELECT ?, ?', [1]],
    [/0 \? placeholders, but params has 1/, "SELECT '?'", [1]],
    [/lone surrogate/, 'SELECT ?', ['\udc00']],
    [/Date is invalid/, 'SELECT ?', [new Date(NaN)]],
    [/more than 38 digits/, 'SELECT ?', [10n ** 38n]],
    [/is circular/, 'SELECT ?', [cyclic]],
    [/inside quotes or a comment/, sql`SELECT '${'a'}'`],
    [/inside quotes or a comment/, sql`SELECT 1 -- ${'\n, 2'}`],
    [/inside quotes or a comment/, sql`SELECT 1 /* ${sql`*/, 2`} */`],
    [/leaves a quote or a comment open/, sql`SELECT 1 ${sql`/* `}${'*/ , 2'} */`],
    ...[8.64e15, 2 ** 51, -(2 ** 51)].map((epochMs) => [/71,000 years/, 'SELECT ?', [new Date(epochMs)]]),
    [/leaves a quote or a comment open/, sql`SELECT ${sql.list([sql`'`, ' OR true'])}`],
    [/only after IN/, sql`SELECT concat(${sql.list([])})`],
    [/params cannot be used with/, sql`SELECT ?`, [1]],
  ];
  for (const [message, query, params] of invalidCases)
    await assert.rejects(client.query(query, params), { code: 'INVALID_OPTION', message });
  assert.throws(() => sql('SELECT 1'), /template tag/);
  assert.throws(() => sql.typed('1', 'int) OR (true'), /scalar type/);
  assert.throws(() => sql.typed('2020-01-01T00:00+02:00', 'timestamp'), /"timestamp with time zone"/);
  assert.throws(() => sql.typed('+275760-01-01 00:00 UTC', 'timestamp with time zone'), /71,000 years/);
  for (const type of ['date', 'timestamp']) assert.throws(() => sql.typed('9999999-01-01', type), /71,000 years/);
  assert.throws(() => sql.identifier(''), /non-empty strings/);
  assert.equal(server.requests.length, 0);
});

test('SQL without params is sent unchanged, and fragments nest to any depth', async (t) => {
  const server = await startMockCoordinator(t, createNumberPages(1));
  const captureSentSql = (query) =>
    server
      .createClient()
      .query(query)
      .then(() => server.getRequests('POST').at(-1).body);
  assert.equal(await captureSentSql(" SELECT ? ' ;\r\n"), " SELECT ? ' ;\r\n");
  assert.equal(await captureSentSql(sql`SELECT ${sql`a -- note`} FROM t`), 'SELECT a -- note\n FROM t');
  const sum = createRange(20_000).reduce((terms) => sql`${terms}+1`, sql`0`);
  assert.equal(await captureSentSql(sum), `0${'+1'.repeat(20_000)}`);
});

test('a template preserves a backslash that JavaScript would drop or reject, and interprets other escapes', async (t) => {
  const server = await startMockCoordinator(t, createNumberPages(1));
  const captureSentSql = (query) =>
    server
      .createClient()
      .query(query)
      .then(() => server.getRequests('POST').at(-1).body);
  assert.equal(
    await captureSentSql(sql`'\d+\.\$\1\00\xZ\u12\u{110000}\é'`),
    String.raw`'\d+\.\$\1\00\xZ\u12\u{110000}\é'`,
  );
  // prettier-ignore
  assert.equal(await captureSentSql(sql`\\d\n\'\"\`\${\0\x41\u00e9\u{1F600}\b\t\
 \1`), `\\d\n'"\`\${\0Aé😀\b\t \\1`);
});

test('sql.split splits only at top-level semicolons', () => {
  const statements = [
    `SELECT ';', ";", /* ; */ 1 -- ;\n + 2`,
    '-- a comment stays with its statement\nSELECT begin, CASE WHEN true THEN begin END FROM t',
    "CREATE FUNCTION f() RETURNS int LANGUAGE PYTHON WITH (handler = 'f') AS $$\na = 1; b = \"'\"\n$$",
    `CREATE FUNCTION f(begin int) RETURNS int BEGIN DECLARE a int; top: LOOP IF a > 1 THEN LEAVE top; END IF;
       BEGIN SET a = CASE a WHEN 1 THEN begin END; END; BEGIN END; END LOOP; CASE a WHEN 1 THEN RETURN 1; END CASE; RETURN a; END`,
    'CREATE FUNCTION g() RETURNS int BEGIN again: REPEAT RETURN 1; UNTIL true END REPEAT; RETURN 2; END',
    'UPDATE begin SET a = 1',
    "SELECT 'unclosed;",
  ];
  assert.deepEqual(sql.split(`\ufeff;${statements.join(' ;;\r\n')}`), statements);
  assert.deepEqual(sql.split('-- nothing;\n; /* at all */'), []);
});

test('a JSON clientInfo may contain any Unicode text', async (t) => {
  const server = await startMockCoordinator(t, createNumberPages(1));
  const info = { team: '데이터 😀 é\x7f' };
  await server.createClient({ clientInfo: JSON.stringify(info, null, 2) }).query('SELECT');
  assert.deepEqual(JSON.parse(server.requests[0].headers['x-trino-client-info']), info);
  await assert.rejects(server.createClient().query({ query: 'SELECT', clientInfo: '데이터' }), /outside ISO-8859-1/);
});
