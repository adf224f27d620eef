// The data and the cases of the `load` suite.
const fs = require('node:fs');
const { createS3Client } = require('../scripts/engines/services');
const { insertBatches, quoteText } = require('./batched-values');
const { createCurrentClient } = require('./client');

const ORDER_COLUMNS = {
  id: 'bigint',
  customer: 'varchar',
  price: 'decimal(12, 2)',
  score: 'double',
  paid: 'boolean',
  moment: 'timestamp(6)',
  note: 'varchar',
  day: 'date',
};
const WORDS = ['express', 'fragile', "owner's", 'gift', 'returned', 'bulk', 'überweisung', 'pallet, wrapped'];
const PARTITION_COUNT = 30;
const VALUES_BATCH_SIZE = 5000;

/** Generates rows of about 127 bytes of CSV, spread evenly over the partitions. */
function* generateOrders(rowCount) {
  for (let id = 0; id < rowCount; id++) {
    const hash = Math.imul(id + 1, 2654435761) >>> 0;
    const day = `2027-01-${String(1 + (id % PARTITION_COUNT)).padStart(2, '0')}`;
    const timeOfDay = new Date(hash % 86_400_000).toISOString().slice(11, -1);
    yield {
      id,
      customer: `customer ${hash % 100_000}`,
      price: ((hash % 1_000_000) / 100).toFixed(2),
      score: hash / 7e6,
      paid: hash % 3 === 0,
      moment: `${day} ${timeOfDay}`,
      note: `${WORDS[hash % 8]} ${WORDS[(hash >>> 8) % 8]} order ${hash.toString(36)} of ${hash % 997}`,
      day,
    };
  }
}

const LINE_FORMATTERS = {
  csv: (row) => Object.values({ ...row, note: `"${row.note}"` }).join(),
  jsonl: (row) => JSON.stringify(row),
};

function writeOrders(path, format, rowCount) {
  const descriptor = fs.openSync(path, 'w');
  let text = format === 'csv' ? `${Object.keys(ORDER_COLUMNS)}\n` : '';
  for (const row of generateOrders(rowCount)) {
    text += `${LINE_FORMATTERS[format](row)}\n`;
    if (text.length < 1e6) continue;
    fs.writeSync(descriptor, text);
    text = '';
  }
  fs.writeSync(descriptor, text);
  fs.closeSync(descriptor);
}

const LOAD_CASES = {
  /** Without `job.options.from`, it loads `job.rowCount` objects, which are created before the timing starts. */
  'ours load': (job) => {
    const client = createCurrentClient(job);
    const { from = [...generateOrders(job.rowCount)], staging } = job.options;
    const storage = staging?.location.startsWith('s3:') ? createS3Client(job.storagePort) : undefined;
    return () => client.load({ ...job.options, from, staging: staging && { ...staging, storage } });
  },

  'VALUES of 5,000 rows': (job) => {
    const client = createCurrentClient(job);
    const formatRow = ({ id, customer, price, score, paid, moment, note, day }) =>
      `(${id}, ${quoteText(customer)}, ${price}, ${score.toExponential()}, ${paid}, TIMESTAMP '${moment}', ${quoteText(note)}, DATE '${day}')`;
    const rows = [...generateOrders(job.rowCount)];
    return () => insertBatches(client, job.options.table, rows, formatRow, VALUES_BATCH_SIZE);
  },
};

module.exports = { LOAD_CASES, ORDER_COLUMNS, writeOrders };
