// Reads the 22 TPC-H queries from the library of the engine's tpch connector.
const path = require('node:path');
const { sql } = require('../..');
const { CACHE } = require('../../scripts/cache');
const { runPython } = require('./external-programs');

const READ_SCRIPT = `
import glob, json, sys, zipfile
jar = zipfile.ZipFile(glob.glob(sys.argv[1])[0])
print(json.dumps([jar.read(f"io/trino/tpch/queries/q{number}.sql").decode() for number in range(1, 23)]))`;

async function readTpchQueries() {
  const scripts = await runPython('-c', READ_SCRIPT, path.join(CACHE, 'trino-server-476/plugin/tpch/*_tpch-1*.jar'));
  return scripts.map((script) => {
    // The connector cannot store the view of query 15.
    const [first, second] = sql.split(script);
    return second ? `${first.replace(/CREATE OR REPLACE VIEW (\w+) AS([^]*)/, 'WITH $1 AS ($2)')} ${second}` : first;
  });
}

module.exports = { readTpchQueries };
