// Runs many downloads that pause and then finish. `node paused-readers.js JSON` prints the peak and final RSS.
const { Writable } = require('node:stream');
const { pipeline } = require('node:stream/promises');
const { setTimeout: sleep } = require('node:timers/promises');
const { getPeakMegabytes } = require('../__test__/support/memory');
const { createCurrentClient } = require('./client');

async function main({ port, readerCount, readsStrings }) {
  const client = createCurrentClient({ port });
  const pauseElapsed = sleep(3000);
  const downloadResult = async () => {
    let byteCount = 0;
    const countChunk = async (chunk) => {
      await pauseElapsed;
      byteCount += chunk.length;
    };
    const write = (chunk, encoding, callback) => countChunk(chunk).then(callback);
    await pipeline(await client.execute({ query: 'SELECT' }), new Writable({ write, decodeStrings: !readsStrings }));
    return byteCount;
  };
  const byteCounts = new Set(await Promise.all(Array.from({ length: readerCount }, downloadResult)));
  if (byteCounts.size !== 1 || byteCounts.has(0))
    throw new Error(`expected one nonzero download size, got ${[...byteCounts]}`);
  await sleep(10_000);
  console.log(JSON.stringify({ peakMegabytes: getPeakMegabytes(), finalMegabytes: process.memoryUsage.rss() / 1e6 }));
}

main(JSON.parse(process.argv[2]));
