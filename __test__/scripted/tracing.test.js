// The tracing channel, and OpenTelemetry on top of it.
const assert = require('node:assert/strict');
const { AsyncLocalStorage } = require('node:async_hooks');
const { tracingChannel } = require('node:diagnostics_channel');
const { test } = require('node:test');
const { sql } = require('../..');
const { QUERY_ID, createNumberPages, startMockCoordinator } = require('../support/coordinator');
const { captureRejection, createTemporaryDirectory, runInChildProcess } = require('../support/helpers');

test('each statement is traced once, from its call to its outcome', async (t) => {
  const caller = new AsyncLocalStorage();
  const events = [];
  const createSubscriberEntry = (name) => [
    name,
    (context) => events.push({ name, caller: caller.getStore(), ...context }),
  ];
  const subscriber = Object.fromEntries(['start', 'end', 'error', 'asyncStart', 'asyncEnd'].map(createSubscriberEntry));
  const channel = tracingChannel('presto-stream-client:statement');
  channel.subscribe(subscriber);
  t.after(() => channel.unsubscribe(subscriber));
  const client = (await startMockCoordinator(t, createNumberPages(1, 1))).createClient();
  const runTracedStatement = async (runStatement, ...names) => {
    const result = await caller.run('me', runStatement);
    await client.session().close();
    const expected = ['start', 'end', ...names, 'asyncStart', 'asyncEnd'].map((name) => `${name} me`);
    assert.deepEqual(
      events.map(({ name, caller }) => `${name} ${caller}`),
      expected,
    );
    return { result, ...events.splice(0).at(-1) };
  };

  const { query, queryId, stats, error } = await runTracedStatement(() =>
    client.query(sql`SELECT ${sql.identifier('a')}, ${'secret'} IN ${sql.list([1, 2])}`),
  );
  assert.deepEqual([query, queryId, stats, error], ['SELECT "a", ? IN ?', QUERY_ID, { state: 'FINISHED' }, undefined]);
  await runTracedStatement(async () => (await client.execute('SELECT')).toArray());
  await runTracedStatement(async () => (await client.execute('SELECT')).cancel());
  await runTracedStatement(async () => (await client.execute('INSERT'))[Symbol.asyncDispose]());
  await runTracedStatement(() => client.export({ query: 'SELECT', to: `${createTemporaryDirectory(t)}/a.csv` }));
  const parsers = { bigint: (text) => assert.equal(text, '1') };
  const failed = await runTracedStatement(() => captureRejection(client.query('SELECT', { parsers })), 'error');
  assert.equal(failed.error, failed.result);
});

test('the example creates a child span without parameter values, and requests still use the Rust transport', async (t) => {
  const server = await startMockCoordinator(t, (page, { method }) => ({
    last: true,
    error:
      method === 'GET' && server.getRequests('POST').length > 1 ? { message: 'secret', errorName: 'BAD' } : undefined,
  }));
  const main = async ({ Client }, url) => {
    const { context, trace } = require('@opentelemetry/api');
    const { AsyncLocalStorageContextManager } = require('@opentelemetry/context-async-hooks');
    const { InMemorySpanExporter, SimpleSpanProcessor, TracerProvider } = require('@opentelemetry/sdk-trace');
    const exporter = new InMemorySpanExporter();
    const provider = new TracerProvider({ spanProcessors: [new SimpleSpanProcessor({ exporter })] });
    trace.setGlobalTracerProvider(provider);
    context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
    new (require('@opentelemetry/instrumentation-http').HttpInstrumentation)();
    await import('./examples/tracing.mjs');
    await provider.getTracer('test').startActiveSpan('caller', async (span) => {
      await new Client(url).query('SELECT ?', ['secret']);
      await new Client(url).query('SELECT ?', ['secret']).catch(() => {});
      await new Promise((resolve) => require('http').get(url, (response) => response.resume().on('close', resolve)));
      span.end();
    });
    const spans = exporter.getFinishedSpans();
    const callerId = spans.at(-1).spanContext().spanId;
    return spans.map(({ name, parentSpanContext, attributes, status, events }) => ({
      name,
      isChildOfCaller: parentSpanContext?.spanId === callerId,
      attributes,
      status,
      events,
    }));
  };
  const { value: spans, stderr } = await runInChildProcess(main, server.url, { cwd: `${__dirname}/../..` });
  assert.equal(stderr, '');
  // The only GET span is from this test's own request, which shows that the HTTP instrumentation is active.
  assert.deepEqual(
    spans.map(({ name, isChildOfCaller, status }) => [name, isChildOfCaller, status.code]),
    [
      ['query', true, 0],
      ['query', true, 2],
      ['GET', true, 2],
      ['caller', false, 0],
    ],
  );
  assert.deepEqual([spans[0].attributes['db.query.text'], spans[0].attributes['db.query.id']], ['SELECT ?', QUERY_ID]);
  assert.doesNotMatch(JSON.stringify(spans), /secret/);
});
