// Reads a result as an apache-arrow table.
const { tableFromIPC } = require('apache-arrow');
const { readItems } = require('./helpers');

async function readArrowTable(client, query, options) {
  return tableFromIPC(Buffer.concat(await readItems(client, { query, format: 'arrow', ...options })));
}

module.exports = { readArrowTable };
