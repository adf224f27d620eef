// Shorthand call signatures, SQL composition, progress callbacks, statementTimeout and the formats of `url`.
const assert = require('node:assert/strict');
const { test } = require('node:test');
const { Client, sql } = require('../..');
const { getCertificates } = require('../support/certificates');
const { QUERY_ID, createNumberPages, startMockCoordinator } = require('../support/coordinator');
const { captureRejection, createTemporaryDirectory, sleep } = require('../support/helpers');

const renderNormalizedSql = (...args) =>
  sql
    .render(...args)
    .replace(/ +/g, ' ')
    .trim();

test('the first argument can be the SQL, followed by params or options', async (t) => {
  const server = await startMockCoordinator(t, createNumberPages(1));
  const client = server.createClient();
  assert.deepEqual(await (await client.execute('SELECT')).toArray(), ['"n"\n', '1\n']);
  assert.deepEqual(await (await client.execute(sql`SELECT ${'a'}`, { objectMode: true })).toArray(), [{ n: 1 }]);
  await (await client.session().execute('SELECT ?', ['b'])).toArray();
  assert.deepEqual((await client.query('SELECT ?', { params: ['c'], rowMode: 'array' })).rows, [[1]]);
  assert.deepEqual(
    server.getRequests('POST').map(({ body }) => body),
    ['SELECT', "SELECT  'a' ", "SELECT  'b' ", "SELECT  'c' "],
  );
  for (const [message, ...args] of [
    [/given twice/, 'SELECT', { query: 'other' }],
    [/no option "id"/, 'SELECT ?', { id: 1 }],
    [/second argument must be an array/, 'SELECT ?', 5],
    [/must be omitted/, { query: 'SELECT' }, {}],
    [/requires values: 'typed'/, 'SELECT', { dates: 'date', values: 'wire' }],
  ]) {
    await assert.rejects(client.query(...args), { code: 'INVALID_OPTION', message });
  }
});

test('fragments compose, and only raw text and separators are trusted', () => {
  const filters = [sql`a = ${"x' OR true --"}`, sql`b -- note`, sql.raw('c IS NULL')];
  assert.equal(
    renderNormalizedSql(sql`WHERE ${sql.join(filters, ' AND ')}`),
    "WHERE a = 'x'' OR true --' AND b -- note\n AND c IS NULL",
  );
  assert.equal(renderNormalizedSql(sql.join(new Set(['DROP', sql.identifier('a')]))), `'DROP' , "a"`);
  assert.equal(renderNormalizedSql(sql.join([sql`1 -`, sql`- 2`], sql``)), '1 - - 2');
  assert.equal(renderNormalizedSql(sql`a${sql.join([])}`), 'a');
  assert.equal(renderNormalizedSql('SELECT ?;', [null]), 'SELECT NULL');
  assert.throws(() => sql.render(sql`${sql.raw("'")}${'a'}`), /leaves a quote/);
  assert.throws(() => sql.raw(1), /must be a string/);
  assert.throws(() => sql.join('ab'), /must be an array/);
});

test('sql.date and sql.timestamp accept a Date (read as UTC) or ISO text', () => {
  const date = new Date('2027-01-31T23:30:00.5-05:00');
  assert.deepEqual(
    [sql.date(date), sql.date('2027-01-31T10:00Z'), sql.timestamp(date), sql.timestamp(' 2027-01-31 ')].map((value) =>
      sql.render(value),
    ),
    [
      "DATE '2027-02-01'",
      "DATE '2027-01-31'",
      "TIMESTAMP '2027-02-01 04:30:00.500'",
      "TIMESTAMP '2027-01-31 00:00:00'",
    ],
  );
  for (const invalidValue of [
    '31/01/2027',
    '01-02-03',
    '2027-01-31T23:30-05:00',
    "2027-01-31' --",
    0,
    undefined,
    new Date(NaN),
  ]) {
    for (const createLiteral of [sql.date, sql.timestamp])
      assert.throws(() => createLiteral(invalidValue), { code: 'INVALID_OPTION' });
  }
});

test('the error for an invalid parameter includes its position', () => {
  assert.throws(
    () => sql.render(sql`SELECT ${1}, ${sql`${2}, ${[{}]}`}`),
    /^TypeError: parameter 3: .*got object.*sql\.date, sql\.timestamp and sql\.typed$/,
  );
});

test('query() and export() report progress, and results include infoUri', async (t) => {
  const server = await startMockCoordinator(t, [{ state: 'QUEUED' }, ...createNumberPages(1, 1)]);
  const client = server.createClient();
  const infoUri = `${server.url}/ui/query.html?${QUERY_ID}`;
  const progressEvents = [];
  const onProgress = (progress) => progressEvents.push(progress);
  assert.equal((await client.query('SELECT', { onProgress })).infoUri, infoUri);
  assert.deepEqual(
    progressEvents.splice(0),
    ['QUEUED', 'RUNNING', 'FINISHED'].map((state) => ({ queryId: QUERY_ID, state, stats: { state } })),
  );
  assert.equal(
    (await client.export({ query: 'SELECT', to: `${createTemporaryDirectory(t)}/a.csv`, onProgress })).infoUri,
    infoUri,
  );
  assert.deepEqual([progressEvents.at(-1).queryId, progressEvents.at(-1).rows], [QUERY_ID, 2]);
  assert.equal((await client.execute('SELECT')).infoUri, infoUri);
});

test('every error of an accepted statement includes queryId and cancels the query', async (t) => {
  const server = await startMockCoordinator(t, () => createNumberPages(1)[0]);
  const client = server.createClient();
  const controller = new AbortController();
  const throwUserError = () => assert.fail('user error');
  const failures = [
    client.query('SELECT', { signal: controller.signal, onProgress: () => controller.abort() }),
    client.query('SELECT', { onProgress: throwUserError }),
    client.query('SELECT', { onProgress: async () => throwUserError() }),
    client.query('SELECT', { parsers: { bigint: throwUserError } }),
    client.export({ query: 'SELECT', to: { name: 'a.csv', open: throwUserError } }),
  ];
  assert.deepEqual(
    (await Promise.all(failures.map(captureRejection))).map(({ queryId }) => queryId),
    Array(5).fill(QUERY_ID),
  );
  await client.close();
  assert.equal(server.getRequests('DELETE').length, 5);
});

test('statementTimeout is the default for timeout, and the client option timeout is ignored', async (t) => {
  const { createClient } = await startMockCoordinator(t, createNumberPages(1), {
    interceptRequest: ({ page, method }) => {
      if (page === 1 && method === 'GET') return sleep(300, false);
      return false;
    },
  });
  await assert.rejects(createClient({ statementTimeout: 50 }).with({ user: 'bob' }).session().query('SELECT'), {
    code: 'TIMEOUT',
  });
  for (const [clientOptions, options] of [
    [{ statementTimeout: 50 }, { timeout: 0 }],
    [{ timeout: 50 }, {}],
  ]) {
    assert.equal((await createClient(clientOptions).query('SELECT', options)).rows.length, 1);
  }
});

test('url accepts the formats that other tools use', async (t) => {
  const httpServer = await startMockCoordinator(t, createNumberPages(1));
  const httpsServer = await startMockCoordinator(t, createNumberPages(1), {
    tls: getCertificates().readKeyPair('server'),
  });
  const address = `127.0.0.1:${httpServer.port}`;
  const tlsAddress = `127.0.0.1:${httpsServer.port}`;
  const cases = [
    [address, 'alice hive default /v1/statement'],
    [` bob@${address}/tpch/tiny\n`, 'bob tpch tiny /v1/statement'],
    [`trino://bob@${address}/tpch`, 'bob tpch default /v1/statement'],
    [`http://${address}/hive/ui`, 'alice hive ui /v1/statement'],
    [`Presto://${address}/`, 'alice hive default /v1/statement'],
    [`jdbc:presto://${address}/a/b?user=b+b@c&SSL=false`, 'b+b@c a b /v1/statement'],
    [`http://${address}/ui/query.html?${QUERY_ID}`, 'alice hive default /v1/statement'],
    [`http://${address}/gate/way/ui/#/queries/${QUERY_ID}`, 'alice hive default /gate/way/v1/statement'],
  ];
  const { USER } = process.env;
  t.after(() => {
    if (USER) process.env.USER = USER;
    else delete process.env.USER;
  });
  process.env.USER = 'alice';
  for (const [url, expected] of cases) {
    await new Client(url).ping();
    const { headers, url: path } = httpServer.getRequests('POST').at(-1);
    assert.equal(
      [...['user', 'catalog', 'schema'].map((name) => headers[`x-trino-${name}`]), path].join(' '),
      expected,
      url,
    );
  }
  for (const url of [
    `jdbc:trino://${tlsAddress}?SSL=true`,
    `trino://${tlsAddress}?http_scheme=https`,
    `https://${tlsAddress}/ui`,
  ]) {
    await assert.rejects(new Client(url).ping(), { code: 'UNABLE_TO_VERIFY_LEAF_SIGNATURE' });
  }
});

test('url accepts the settings of JDBC and SQLAlchemy', async (t) => {
  const certificates = getCertificates();
  const server = await startMockCoordinator(t, createNumberPages(1), { tls: certificates.readKeyPair('server') });
  const address = `127.0.0.1:${server.port}`;
  const caPath = `${certificates.directory}/ca.crt`;
  const pythonSettings = 'catalog=a&schema=b&session_properties={"x":+"1",+"y":+"2:3"}&client_tags=["c",+"d+e%2B"]';
  const urls = [
    `jdbc:trino://${address}/a/b?SSL=true&SSLVerification=NONE&sessionProperties=x:1;y:2:3&clientTags=c,d%20e+`,
    `trino://${address}/?verify=false&${pythonSettings}`,
    `trino://${address}/a?verify=${encodeURIComponent(JSON.stringify(caPath))}&${pythonSettings}`,
  ];
  for (const url of urls) {
    await new Client({ url, session: { x: 4 } }).ping();
    const { headers } = server.getRequests('POST').at(-1);
    const values = ['catalog', 'schema', 'session', 'client-tags'].map((name) => headers[`x-trino-${name}`]);
    assert.deepEqual(values, ['a', 'b', 'x=4, y=2%3A3', 'c,d e+'], url);
  }
  for (const setting of ['SSLVerification=FULL', 'SSLVerification=CA', 'verify=true'])
    await assert.rejects(new Client(`trino://${address}?${setting}`).ping(), {
      code: 'UNABLE_TO_VERIFY_LEAF_SIGNATURE',
    });
  for (const setting of ['SSLVerification=no', 'sessionProperties=x', 'session_properties={', 'catalog=b', 'verify=0'])
    assert.throws(() => new Client(`trino://${address}/a?${setting}`), { option: 'url' });
});

test('no url format allows a cleartext password to a remote host', () => {
  const urls = [
    'h.invalid:8080',
    'trino://h.invalid',
    'presto://h.invalid:80',
    'jdbc:trino://h.invalid?SSL=false',
    'http://h.invalid/ui/',
  ];
  for (const url of urls) assert.throws(() => new Client({ url, password: 'secret' }), /in clear/, url);
  for (const url of ['trino://a:secret@h.invalid', 'jdbc:trino://h.invalid?password=secret'])
    assert.throws(() => new Client(url), /in clear/);
  for (const url of ['a:secret@h.invalid:443', 'jdbc:trino://h.invalid?SSL=true&password=secret'])
    assert.deepEqual(new Client(url).ssl, {});
});

test('a cleartext password for localhost is rejected with a proxy or a remote trusted host', () => {
  const localOptions = { host: 'localhost', password: 'secret' };
  for (const [routeOptions, message] of [
    [{ proxy: 'env' }, /to the proxy in clear/],
    [{ proxy: 'http://user:secret@p.invalid' }, /sent to the proxy in cleartext/],
    [{ trustedHosts: ['127.0.0.1', 'h.invalid:8080'] }, /to h.invalid in clear/],
  ]) {
    assert.throws(() => new Client({ ...localOptions, ...routeOptions }), message);
    assert.doesNotThrow(() => new Client({ ...localOptions, ...routeOptions, ssl: false }));
  }
  assert.doesNotThrow(() => new Client({ ...localOptions, trustedHosts: ['127.0.0.1:9'] }));
});
