// Pipelining never loses or repeats a row on a real engine, even if responses are truncated.
const assert = require('node:assert/strict');
const { once } = require('node:events');
const fs = require('node:fs');
const http = require('node:http');
const { test } = require('node:test');
const { Client } = require('../..');
const { assertAtLeast, assertTextEqual } = require('../support/assertions');
const { startHttpServer } = require('../support/coordinator');
const { createUniqueName, describeOnEachEngine } = require('../support/engines');
const { createRange, createRng, createTemporaryDirectory, readText, waitUntil } = require('../support/helpers');

/** Forwards each response as it arrives, and truncates a fifth of them before their end. */
async function startTruncatingProxy(t, port, seed) {
  const rng = createRng(seed);
  return startHttpServer(t, async ({ method, url, headers, body }, response) => {
    const resetOffset = rng.nextBoolean(0.2) ? rng.nextInt(1_000_000) : undefined;
    const request = http.request({ host: '127.0.0.1', port, method, path: url, headers }).end(body);
    const [upstreamResponse] = await once(request, 'response');
    response.writeHead(upstreamResponse.statusCode, upstreamResponse.headers);
    let offset = 0;
    for await (const chunk of upstreamResponse) {
      offset += chunk.length;
      if (offset > resetOffset) response.destroy();
      else response.write(chunk);
    }
    if (resetOffset === undefined) response.end();
    else response.destroy();
  });
}

describeOnEachEngine('pipelining', ({ options, client, port, selectSize, getQueryState }) => {
  // `npm run test:faults` sets FAULT_SEEDS to a higher count.
  const seedCount = Number(process.env.FAULT_SEEDS ?? selectSize({ reduced: 1, full: 6 }));

  test(
    `returns the bytes of a run without faults, or an error in a stream, over ${seedCount} seeds`,
    { skip: options.spooling },
    async (t) => {
      const query = "SELECT orderkey, rpad(comment, 400, '-') FROM orders ORDER BY orderkey";
      const file = `${createTemporaryDirectory(t)}/orders.csv`;
      const outputs = {
        query: async (runner) => JSON.stringify((await runner.query(query)).rows),
        export: async (runner) => {
          await runner.export({ query, to: file, overwrite: true });
          return fs.readFileSync(file, 'utf8');
        },
        execute: (runner, pipelining) => readText(runner, { query, pipelining }),
      };
      const source = createUniqueName();
      const lossCounts = { query: 0, export: 0, execute: 0 };
      for (const [index, [name, readOutput]] of Object.entries(outputs).entries()) {
        const expectedText = await readOutput(client.with({ pipelining: false }));
        for (const seed of createRange(seedCount)) {
          const proxy = await startTruncatingProxy(t, port, 3 * seed + index);
          await using proxiedClient = new Client({ ...options, port: proxy.port, source, compression: false });
          try {
            assertTextEqual(await readOutput(proxiedClient, true), expectedText, `${name}, seed ${seed}`);
          } catch (error) {
            if (name !== 'execute' || error.option !== 'pipelining') throw error;
          }
          await proxiedClient.close();
          if (proxy.getRequests('DELETE').length) lossCounts[name]++;
        }
      }
      t.diagnostic(`runs that lost a page: ${JSON.stringify(lossCounts)}`);
      if (seedCount > 1) assertAtLeast(lossCounts.query + lossCounts.export + lossCounts.execute, 1, 'loss count');
      const { rows } = await client.query('SELECT query_id FROM system.runtime.queries WHERE source = ?', [source]);
      assertAtLeast(rows.length, 1, 'query count');
      for (const { query_id: queryId } of rows) {
        await waitUntil(`${queryId} has ended`, async () => /FINISHED|FAILED/.test(await getQueryState(queryId)));
        // The engine would soon fail a running query as abandoned.
        assert.notEqual((await client.status(queryId)).errorCode?.name, 'ABANDONED_QUERY', queryId);
      }
    },
  );
});
