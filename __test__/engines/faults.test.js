// Transient faults are retried, and persistent faults produce exactly one error.
const assert = require('node:assert/strict');
const { Agent } = require('node:http');
const { test } = require('node:test');
const { Client } = require('../..');
const { assertLessThan, assertTextEqual } = require('../support/assertions');
const { createUniqueName, describeOnEachProtocol } = require('../support/engines');
const { startFaultProxy } = require('../support/fault-proxy');
const { createRange, readNumbers, readText } = require('../support/helpers');

describeOnEachProtocol('a flaky gateway', ({ options, client, port, selectSize }) => {
  // `npm run test:faults` sets FAULT_SEEDS to a higher count.
  const seedCount = Number(process.env.FAULT_SEEDS ?? selectSize({ reduced: 2, full: 4 }));

  test(`does not change the output, and an INSERT runs once, over ${seedCount} seeds, half of them with an agent`, async (t) => {
    const query = 'SELECT * FROM lineitem ORDER BY orderkey, linenumber';
    const expectedText = await readText(client, { query });
    const table = `memory.default.${createUniqueName()}`;
    await client.query(`CREATE TABLE ${table} (seed integer)`);
    let faultCount = 0;
    for (const seed of createRange(seedCount)) {
      const proxy = await startFaultProxy(t, port, seed);
      // requestTimeout is just above the engines' long-poll duration, so a stall ends before they abandon the query.
      const proxiedClient = new Client({
        ...options,
        port: proxy.port,
        requestTimeout: 1500,
        agent: seed % 2 ? undefined : new Agent(),
      });
      // The engine's page count varies, so a read can end before the seed's first fault.
      for (let readCount = 0; !proxy.injectedFaults.length; readCount++) {
        assertLessThan(readCount, 20, 'the number of reads without a fault');
        assertTextEqual(await readText(proxiedClient, { query }), expectedText, `seed ${seed}`);
      }
      assert.equal((await proxiedClient.query(`INSERT INTO ${table} VALUES ${seed}`)).updateCount, 1);
      faultCount += proxy.injectedFaults.length;
    }
    assert.deepEqual(
      await readNumbers(client, { query: `SELECT seed n FROM ${table} ORDER BY 1` }),
      createRange(seedCount),
    );
    t.diagnostic(`${faultCount} faults`);
    await client.query(`DROP TABLE ${table}`);
  });
});
