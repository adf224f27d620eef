// Helpers for the tests of `load`.
const fs = require('node:fs');
const path = require('node:path');
const { createS3Client } = require('../../scripts/engines/services');
const { createUniqueName } = require('./engines');
const { createTemporaryDirectory } = require('./helpers');
const { parseInsertedRows, startMockTable } = require('./mock-table');

/** Two rows with this value do not fit one statement. */
const PADDING = 'x'.repeat(500_000);

/** Writes `content` to a new file, and returns its path. */
function writeTemporaryFile(t, name, content) {
  const file = path.join(createTemporaryDirectory(t), name);
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(file, content);
  return file;
}

/** Returns a function that loads a file into a mock table, and returns the rows that the server received. */
async function createMockLoader(t, types) {
  const { client, listInserts } = await startMockTable(t, types);
  return async (name, content, options) => {
    await client.load({ table: 't', from: writeTemporaryFile(t, name, content), ...options });
    return parseInsertedRows(listInserts().at(-1).body);
  };
}

/** Returns the helpers for the lakehouse of Trino 476. Each suite has its own schema and staging prefix. */
function createLakehouse({ client, dir, servicePorts }) {
  const schema = createUniqueName();
  const createStorage = (port = servicePorts[0], settings = {}) => createS3Client(port, settings);
  const catalogsWithSchema = new Set();
  const getSchema = async (catalog) => {
    if (!catalogsWithSchema.has(catalog)) await client.query(`CREATE SCHEMA ${catalog}.${schema}`);
    catalogsWithSchema.add(catalog);
    return `${catalog}.${schema}`;
  };
  const getFileStaging = async (storage = createStorage()) => ({
    schema: await getSchema('hive'),
    location: `s3://lake/${schema}-staging`,
    storage,
  });
  /** Returns the staging tables, and the staged objects that MinIO has on disk. */
  const listLeftovers = async () => {
    const tables = [];
    for (const catalog of catalogsWithSchema)
      tables.push(...(await client.query(`SHOW TABLES FROM ${catalog}.${schema} LIKE 'presto%'`)).rows);
    const patterns = [
      `lake/${schema}-staging/*/*/xl.meta`,
      `lake/*/${schema}*/presto_stream*/**/xl.meta`,
      '.minio.sys/multipart/*/*/xl.meta',
    ];
    return [...tables, ...fs.globSync(patterns, { cwd: path.join(dir, 'store') })];
  };
  const createTableName = async (catalog) => `${await getSchema(catalog)}.${createUniqueName()}`;
  const createTable = async (catalog, definition) => {
    const table = await createTableName(catalog);
    await client.query(`CREATE TABLE ${table} ${definition}`);
    return table;
  };
  return { createStorage, createTable, createTableName, getFileStaging, listLeftovers };
}

module.exports = { PADDING, createLakehouse, createMockLoader, writeTemporaryFile };
