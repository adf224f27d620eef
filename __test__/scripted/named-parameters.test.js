// `:name` placeholders, in the library and in the command.
const assert = require('node:assert/strict');
const { test } = require('node:test');
const { sql } = require('../..');
const { runCli } = require('../support/command');
const { createNumberPages, startMockCoordinator } = require('../support/coordinator');

test('only a colon in the position of an operand starts a placeholder', () => {
  // Each placeholder is written as `#`.
  const queries = [
    `SELECT #, a[#], ':b', ":b" /* :b */ WHERE a=# AND# LIMIT # -- :b`,
    "SELECT JSON_OBJECT('a':b, 'a' :b, key:value, f(a):b, #: #, KEY # VALUE #, 'a':f(#)), a::b",
    "SELECT JSON_OBJECTAGG(CASE WHEN # THEN 'a' END:b)",
    'WITH FUNCTION f() RETURNS int BEGIN top:LOOP LEAVE top; END LOOP; a :WHILE # DO RETURN #; END WHILE; END SELECT #',
  ];
  for (const query of queries) {
    const rendered = sql.render(query.replaceAll('#', ':größe'), { größe: true });
    assert.equal(rendered.replaceAll(' ', ''), query.replaceAll('#', 'TRUE').replaceAll(' ', ''));
  }
});

test('a missing, unused or invalid named parameter is an error', () => {
  const cases = [
    ['SELECT :a, :toString', { a: 1 }, /has :toString, but params has no such key/],
    ['SELECT :a', { a: 1, A: 2 }, /params has "A", but/],
    ['SELECT :a', { a: undefined }, /^TypeError: parameter :a: /],
    ['SELECT :a, ?', { a: 1 }, /params must be an array/],
    ['SELECT :a', new Map([['a', 1]]), /an array or an object/],
  ];
  for (const [query, params, message] of cases) assert.throws(() => sql.render(query, params), message);
});

test('sql.typed takes a number that has lost no digits, and sql.row takes values', () => {
  assert.equal(
    sql.render(sql.row(sql.typed(1e-7, 'decimal'), sql.typed(-0, 'real'))),
    "ROW( DECIMAL '0.0000001' ,  REAL '-0.0' )",
  );
  assert.throws(() => sql.typed(2 ** 60, 'bigint'), /may have lost digits/);
});

test('--param fills the names of a script, before any statement runs', async (t) => {
  const server = await startMockCoordinator(t, createNumberPages(1));
  const runScript = (...params) =>
    runCli(server.url, ['USE a; SELECT :n, :text, :n', ...params.map((param) => `--param=${param}`)]);
  const failures = await Promise.all([runScript('n=1'), runScript('1', '2'), runScript('n=1', 'text=', 'other=1')]);
  assert.deepEqual([failures.map(({ status }) => status), server.getRequests('POST')], [[2, 2, 2], []]);
  assert.equal((await runScript('text=a=b', 'n=bigint:1')).status, 0);
  assert.equal(server.getRequests('POST').at(-1).body, "SELECT  BIGINT '1' ,  'a=b' ,  BIGINT '1' ");
});
