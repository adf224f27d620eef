// The benchmark cases. A case loads its client and returns a function that runs the query once. Cases that read rows
// pass each row to `onRow`; the others write `file`. The poll intervals of the peer clients are minimized.
const { spawn } = require('node:child_process');
const { once } = require('node:events');
const fs = require('node:fs');
const http = require('node:http');
const { Readable, Writable } = require('node:stream');
const { pipeline } = require('node:stream/promises');
const { HOST, USER, createCurrentClient } = require('./client');
const { LOAD_CASES } = require('./load-cases');
const { insertBatches, quoteText } = require('./batched-values');

const SERVER_LIMIT_CASE = 'fetch and discard';
/** The engines write `nextUri` within this many bytes. */
const BODY_PREFIX_BYTES = 1000;

function createV1Client({ port }) {
  const { Client, Statement } = require('presto-stream-client-v1');
  // The `_destroy` of 1.0.15 never calls its callback, which would make `pipeline` and `for await` hang.
  Statement.prototype._destroy = (error, callback) => callback(error);
  return new Client({ host: HOST, port, user: USER, pollInterval: 1 });
}

const createCase = (createClient, runCase) => (job) => {
  const client = createClient(job);
  return () => runCase(client, job);
};
const createCurrentCase = (runCase) => createCase(createCurrentClient, runCase);
const createV1Case = (runCase) => createCase(createV1Client, runCase);

const createDataEventCase = (options) =>
  createCurrentCase(async (client, { query, onRow }) =>
    once((await client.execute({ query, objectMode: true, ...options })).on('data', onRow), 'end'),
  );

const writeCsvFile = async (client, { query, file }) =>
  pipeline(await client.execute({ query }), fs.createWriteStream(file));

const createKyselyCase = (readRows) => (job) => {
  const { Kysely } = require('kysely');
  const { PrestoDialect } = require('presto-stream-client/kysely');
  const db = new Kysely({ dialect: new PrestoDialect({ client: createCurrentClient(job) }) });
  return () => readRows(db.selectFrom(job.query).selectAll(), job);
};

/** Yields the rows of 1.0.15 in arrays of `batchSize`, as its users would pass them to a file writer. */
async function* readV1Batches(client, query, batchSize) {
  const statement = await client.execute({ query, objectMode: true });
  let rows = [];
  for await (const row of statement) {
    rows.push(row);
    if (rows.length < batchSize) continue;
    yield { rows, columns: statement.columns };
    rows = [];
  }
  if (rows.length) yield { rows, columns: statement.columns };
}

const createV1LineCase = (formatLine, ...transformFactories) =>
  createV1Case((client, { query, file }) => {
    async function* generateText() {
      for await (const { rows } of readV1Batches(client, query, 1000)) yield rows.map(formatLine).join('');
    }
    return pipeline(
      generateText,
      ...transformFactories.map((createTransform) => createTransform()),
      fs.createWriteStream(file),
    );
  });
const formatJsonLine = (row) => `${JSON.stringify(row)}\n`;

const createExportCase = (options) =>
  createCurrentCase((client, { query, file }) => client.export({ query, to: file, ...options }));

/** Wraps the case `peerName` to convert `job.dateColumns` to the Dates that `dates: 'date'` returns. */
const createDateCase = (peerName) => (job) => {
  const onRow = (row) => {
    for (const index of job.dateColumns) row[index] = new Date(row[index].length > 10 ? `${row[index]}Z` : row[index]);
    job.onRow(row);
  };
  return BENCHMARK_CASES[peerName]({ ...job, onRow });
};

/** Generates rows of six columns with typical application values. */
function* generateRows({ rowCount }) {
  for (let id = 0; id < rowCount; id++) {
    const moment = new Date(17e11 + id * 1000).toISOString();
    yield { id, name: `it's number ${id}`, price: (id / 100).toFixed(2), score: id / 7, ok: id % 3 === 0, moment };
  }
}

/** The fastest method available to other clients: one INSERT per 1000 rows. */
const BATCHED_VALUES_CASE = createCurrentCase(async (client, job) => {
  const formatRowLiteral = ({ id, name, price, score, ok, moment }) =>
    `(${id}, ${quoteText(name)}, ${price}, ${score.toExponential()}, ${ok}, TIMESTAMP '${moment.replace('T', ' ').slice(0, -1)}')`;
  await insertBatches(client, job.table, [...generateRows(job)], formatRowLiteral, 1000);
});

const BENCHMARK_CASES = {
  'ours CSV': createCurrentCase(writeCsvFile),
  '1.0.15 CSV': createV1Case(writeCsvFile),
  'ours data': createDataEventCase(),
  'ours for await': createCurrentCase(async (client, { query, onRow }) => {
    for await (const row of await client.execute({ query, objectMode: true })) onRow(row);
  }),
  'ours batches()': createCurrentCase(async (client, { query, onRow }) => {
    for await (const rows of (await client.execute({ query, objectMode: true })).batches()) rows.forEach(onRow);
  }),
  'ours query()': createCurrentCase(async (client, { query, onRow }) =>
    (await client.query(query)).rows.forEach(onRow),
  ),
  'ours pipelined': createDataEventCase({ pipelining: true }),
  'ours toWeb()': createCurrentCase(async (client, { query, file }) =>
    (await client.execute(query)).toWeb().pipeTo(Writable.toWeb(fs.createWriteStream(file))),
  ),
  'ours Kysely stream()': createKyselyCase(async (query, { onRow }) => {
    for await (const row of query.stream()) onRow(row);
  }),
  'ours Kysely execute()': createKyselyCase(async (query, { onRow }) => (await query.execute()).forEach(onRow)),
  /** The time includes the start of Node. */
  'ours command':
    ({ port, query, file }) =>
    async () => {
      const args = [require.resolve('../dist/cli.js'), '--url', `http://${HOST}:${port}`, `TABLE "${query}"`];
      const [status] = await once(
        spawn(process.execPath, args, { stdio: ['ignore', fs.openSync(file, 'w'), 'inherit'] }),
        'exit',
      );
      if (status !== 0) throw new Error(`the command exited with status ${status}`);
    },
  'ours typed': createDataEventCase({ values: 'typed' }),
  '1.0.15 + JSON.parse': createV1Case(async (client, { query, onRow }) => {
    const statement = await client.execute({ query, objectMode: true });
    statement.on('data', (row) => {
      const [quantity, rates, note] = JSON.parse(row.detail);
      row.keys = JSON.parse(row.keys);
      row.shipping = JSON.parse(row.shipping);
      row.detail = { quantity, rates: JSON.parse(rates), note };
      onRow(row);
    });
    await once(statement, 'end');
  }),

  'ours dates': createDataEventCase({ dates: 'date' }),
  'presto-client + Date': createDateCase('presto-client'),
  'lento + Date': createDateCase('lento'),

  'ours insert': createCurrentCase((client, job) =>
    client.insert({ table: job.table, rows: Readable.from(generateRows(job)) }),
  ),
  'batched VALUES': BATCHED_VALUES_CASE,
  ...LOAD_CASES,

  'presto-client': ({ port, query, onRow, engine = 'presto' }) => {
    const client = new (require('presto-client').Client)({ host: HOST, port, user: USER, engine, checkInterval: 1 });
    const handleData = (error, rows) => rows.forEach(onRow);
    return () =>
      new Promise((success, error) => client.execute({ query, timeout: null, data: handleData, success, error }));
  },
  'trino-client': ({ port, query, onRow, engine, disablesGzip }) => {
    const extraHeaders = {
      'X-Trino-User': USER,
      ...(engine === 'presto' && { 'X-Presto-User': USER }),
      ...(disablesGzip && { 'Accept-Encoding': 'identity' }),
    };
    const client = require('trino-client').Trino.create({ server: `http://${HOST}:${port}`, extraHeaders });
    return async () => {
      for await (const page of await client.query(query)) page.data?.forEach(onRow);
    };
  },
  'trino-client without gzip': (job) => BENCHMARK_CASES['trino-client']({ ...job, disablesGzip: true }),
  lento: ({ port, query, onRow }) => {
    const client = require('lento')({
      hostname: HOST,
      port,
      user: USER,
      pollInterval: 1,
    });
    const options = { rowFormat: 'array', pageSize: 100_000, highWaterMark: 2 };
    return () =>
      once(
        client.createPageStream(query, options).on('data', (rows) => rows.forEach(onRow)),
        'end',
      );
  },

  /** Measures the server's maximum throughput: pipelines requests for large pages, and parses only `nextUri`. */
  [SERVER_LIMIT_CASE]: ({ port, query, engine }) => {
    const options = {
      headers: { [engine === 'presto' ? 'X-Presto-User' : 'X-Trino-User']: USER },
      agent: new http.Agent({ keepAlive: true }),
    };
    /** Resolves as soon as `nextUri` has arrived, while the rest of the page is still being discarded. */
    const fetchNextUri = async (request) => {
      const [response] = await once(request, 'response');
      const endPromise = once(response, 'end');
      const prefixArrival = Promise.withResolvers();
      let prefix = '';
      response.on('data', (chunk) => {
        if (prefix.length < BODY_PREFIX_BYTES) prefix += chunk.toString('latin1', 0, BODY_PREFIX_BYTES);
        if (prefix.length >= BODY_PREFIX_BYTES) prefixArrival.resolve();
      });
      await Promise.race([prefixArrival.promise, endPromise]);
      const [, nextUriJson = 'null'] = /"nextUri":("[^"]+")/.exec(prefix) ?? [];
      return { nextUri: JSON.parse(nextUriJson), endPromise };
    };
    return async () => {
      const submitRequest = http.request(`http://${HOST}:${port}/v1/statement`, { ...options, method: 'POST' });
      let page = await fetchNextUri(submitRequest.end(query));
      while (page.nextUri) {
        const url = new URL(page.nextUri);
        url.searchParams.set('targetResultSize', '8MB');
        if (engine === 'presto') url.searchParams.set('binaryResults', 'true');
        [page] = await Promise.all([fetchNextUri(http.get(url, options)), page.endPromise]);
      }
      await page.endPromise;
    };
  },

  ...Object.fromEntries(
    ['csv', 'excel', 'hive', 'jsonl', 'arrow', 'parquet'].map((format) => [
      `ours ${format}`,
      createExportCase({ format }),
    ]),
  ),
  'ours jsonl + gzip': createExportCase({ format: 'jsonl', gzip: true }),
  '1.0.15 + JSON.stringify': createV1LineCase(formatJsonLine),
  '1.0.15 + JSON.stringify + zlib': createV1LineCase(formatJsonLine, () => require('node:zlib').createGzip()),
  '1.0.15 + join': createV1LineCase(
    (row) =>
      `${Object.values(row)
        .map((value) => value ?? '\\N')
        .join('\x01')}\n`,
  ),
  '1.0.15 + apache-arrow': createV1Case((client, { query, file }) => {
    const arrow = require('apache-arrow');
    const types = {
      bigint: [arrow.Int64, BigInt],
      integer: [arrow.Int32, Number],
      double: [arrow.Float64, Number],
      date: [arrow.DateDay, Date.parse],
    };
    async function* generateRecordBatches() {
      for await (const { rows, columns } of readV1Batches(client, query, 65_536)) {
        const vectors = columns.map(({ name, type }) => {
          const [Type, convertValue] = types[type] ?? [arrow.Utf8, String];
          return [
            name,
            arrow.vectorFromArray(
              rows.map((row) => convertValue(row[name])),
              new Type(),
            ),
          ];
        });
        yield* new arrow.Table(Object.fromEntries(vectors)).batches;
      }
    }
    return pipeline(generateRecordBatches, arrow.RecordBatchStreamWriter.throughNode(), fs.createWriteStream(file));
  }),
  '1.0.15 + hyparquet-writer': createV1Case(async (client, { query, file }) => {
    const { ParquetWriter, fileWriter, schemaFromColumnData } = await import('hyparquet-writer');
    const types = { bigint: ['INT64', BigInt], integer: ['INT32', Number], double: ['DOUBLE', Number] };
    let writer;
    for await (const { rows, columns } of readV1Batches(client, query, 100_000)) {
      const columnData = columns.map(({ name, type: sqlType }) => {
        const [type, convertValue] = types[sqlType] ?? ['STRING', String];
        return { name, type, data: rows.map((row) => convertValue(row[name])) };
      });
      writer ??= new ParquetWriter({ writer: fileWriter(file), schema: schemaFromColumnData({ columnData }) });
      await writer.write({ columnData, rowGroupSize: 100_000 });
    }
    await writer.finish();
  }),
};

module.exports = { BENCHMARK_CASES, SERVER_LIMIT_CASE };
