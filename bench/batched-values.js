// The baseline for loading: INSERT statements with rows as literals.
const quoteText = (text) => `'${text.replaceAll("'", "''")}'`;

async function insertBatches(client, table, rows, formatRow, batchSize) {
  for (let start = 0; start < rows.length; start += batchSize) {
    await client.query(`INSERT INTO ${table} VALUES ${rows.slice(start, start + batchSize).map(formatRow)}`);
  }
}

module.exports = { insertBatches, quoteText };
