// Builds the package and streams a query into example.csv: from PRESTO_URL, else a real PrestoDB, else a recording.
const { once } = require('node:events');
const fs = require('node:fs');
const http = require('node:http');
const { pipeline } = require('node:stream/promises');
const { buildPackage } = require('./build');
const { findCondaTool } = require('./conda');
const { runWithEngines } = require('./engines');

const QUERY =
  "SELECT n, n * n AS square, date_add('day', n, DATE '2027-01-01') AS day FROM UNNEST(sequence(1, 10)) AS t (n)";
const OUTPUT_FILE = 'example.csv';

async function streamToFile(url) {
  const { Client } = require('..');
  const client = new Client({ url, password: process.env.PRESTO_PASSWORD, token: process.env.PRESTO_TOKEN });
  await pipeline(await client.execute({ query: QUERY }), fs.createWriteStream(OUTPUT_FILE));
  console.log(`Wrote ${OUTPUT_FILE}:\n${fs.readFileSync(OUTPUT_FILE, 'utf8')}`);
}

async function replayRecording() {
  const responses = [...require('./example-recording.json')];
  const server = http.createServer((request, response) => response.end(JSON.stringify(responses.shift())));
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  await streamToFile(`http://127.0.0.1:${server.address().port}`);
  server.closeAllConnections();
}

async function main() {
  await buildPackage({ profile: 'release-no-lto' });
  if (process.env.PRESTO_URL) {
    console.log('Querying the server in PRESTO_URL.');
    await streamToFile(process.env.PRESTO_URL);
  } else if (findCondaTool()) {
    console.log('PRESTO_URL is not set, so this starts a real PrestoDB.');
    await runWithEngines(['presto'], ({ presto }) => streamToFile(presto.url));
  } else {
    console.log(
      'PRESTO_URL is not set and there is no micromamba, mamba or conda, so this replays a recording of Trino.',
    );
    await replayRecording();
  }
}

main().catch((error) => {
  console.error(error.message);
  process.exitCode = 1;
});
