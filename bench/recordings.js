// Records pages from a real Trino into the cache, for replay.
const fs = require('node:fs');
const path = require('node:path');
const { CACHE } = require('../scripts/cache');
const { USER } = require('./client');

const buildLineitemQuery = (columns, rowCount) => `SELECT ${columns} FROM tpch.sf1.lineitem LIMIT ${rowCount}`;
const NESTED_QUERY = buildLineitemQuery(
  `orderkey, ARRAY[partkey, suppkey, linenumber] keys, MAP(ARRAY['mode', 'how'], ARRAY[shipmode, shipinstruct]) shipping,
   CAST(ROW(quantity, ARRAY[tax, discount], comment) AS row(quantity double, rates array(double), note varchar)) detail`,
  300_000,
);
const WIDE_COLUMNS = Array.from(
  { length: 500 },
  (_, index) => `${['orderkey', 'shipmode', 'extendedprice', 'shipdate', 'linenumber'][index % 5]} c${index}`,
);
const SPARSE_COLUMNS = Array.from(
  { length: 20 },
  (_, index) => `IF(partkey % 20 = ${index}, ${index % 2 ? 'comment' : 'tax'}) c${index}`,
);

const RECORDED_QUERIES = {
  lineitem: buildLineitemQuery('*', 1_000_000),
  customer: 'SELECT * FROM tpch.sf100.customer LIMIT 750000',
  store_sales: 'SELECT * FROM tpcds.sf1.store_sales LIMIT 600000',
  item: 'SELECT * FROM tpcds.sf100.item',
  customer_address: 'SELECT * FROM tpcds.sf100.customer_address LIMIT 600000',
  numbers: buildLineitemQuery(
    'orderkey, partkey, suppkey, linenumber, quantity, extendedprice, discount, tax, extendedprice / (1 + tax) net',
    2_000_000,
  ),
  'long text': buildLineitemQuery("orderkey, array_join(repeat(comment, 200), ' ') body", 15_000),
  'non-ASCII': buildLineitemQuery(
    "orderkey, translate(comment, 'aeiost', 'äéи漢字😀') a, translate(shipinstruct, 'EO', 'ÉÖ') b",
    600_000,
  ),
  escapes: buildLineitemQuery(
    `orderkey, translate(comment, ' ea', chr(10) || '"\\') a, replace(shipinstruct, ' ', chr(9)) b`,
    800_000,
  ),
  'mostly NULL': buildLineitemQuery(SPARSE_COLUMNS.join(), 600_000),
  '500 columns': buildLineitemQuery(WIDE_COLUMNS.join(), 15_000),
  nested: NESTED_QUERY,
  events: buildLineitemQuery(
    "orderkey, quantity, shipmode, shipdate, date_add('millisecond', orderkey * 7919 % 86400000, CAST(commitdate AS timestamp)) committed",
    1_000_000,
  ),
  'decimals and timestamps': buildLineitemQuery(
    "CAST(extendedprice AS decimal(12, 2)) a, CAST(tax AS decimal(38, 10)) b, CAST(shipdate AS timestamp) c, with_timezone(CAST(commitdate AS timestamp), 'Europe/Paris') d",
    700_000,
  ),
};

const getRecordingPath = (name) => path.join(CACHE, 'recordings', `${name.replace(/\W+/g, '-')}.pages`);

/** Saves the responses that contain rows verbatim, each terminated by a NUL byte. */
async function recordPages(name, engine) {
  if (fs.existsSync(getRecordingPath(name))) return;
  const headers = { 'X-Trino-User': USER, 'Accept-Encoding': 'identity' };
  const pages = [];
  let response = await fetch(`${engine.url}/v1/statement`, { method: 'POST', headers, body: RECORDED_QUERIES[name] });
  for (;;) {
    const text = await response.text();
    const { data, error, nextUri } = JSON.parse(text);
    if (error) throw new Error(`${name}: ${error.message}`);
    if (data) pages.push(Buffer.from(`${text}\0`));
    if (!nextUri) break;
    response = await fetch(nextUri, { headers });
  }
  fs.mkdirSync(path.dirname(getRecordingPath(name)), { recursive: true });
  fs.writeFileSync(getRecordingPath(name), Buffer.concat(pages));
}

function readRecordedPages(name) {
  const bytes = fs.readFileSync(getRecordingPath(name));
  const pages = [];
  let start = 0;
  while (start < bytes.length) {
    const page = bytes.subarray(start, bytes.indexOf(0, start));
    pages.push(page);
    start += page.length + 1;
  }
  return pages;
}

module.exports = { NESTED_QUERY, getRecordingPath, readRecordedPages, recordPages };
