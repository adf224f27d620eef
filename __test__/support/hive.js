// Reads exported files through the Hive connector.
const { createUniqueName } = require('./engines');

/** Returns the rows of a temporary external table over `directory`. `properties` is SQL for its WITH clause. */
async function readExternalTable(client, { directory, columns, properties, orderBy }) {
  const name = createUniqueName();
  const table = `hive_local.test.${name}`;
  await client.query('CREATE SCHEMA IF NOT EXISTS hive_local.test');
  await client.query(
    `CREATE TABLE ${table} (${columns}) WITH (${properties}, external_location = 'file://${directory}')`,
  );
  if (properties.includes('partitioned_by')) {
    await client.query(`CALL hive_local.system.sync_partition_metadata('test', '${name}', 'ADD')`);
  }
  const { rows } = await client.query(`TABLE ${table} ${orderBy ? `ORDER BY ${orderBy}` : ''}`);
  await client.query(`DROP TABLE ${table}`);
  return rows;
}

module.exports = { readExternalTable };
