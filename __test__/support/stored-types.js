// Generates rows of every type that a lakehouse connector stores.
const { createRng } = require('./helpers');
const { generateColumns } = require('./random-columns');

const COMMON_TYPES = ['boolean', 'bigint', 'integer', 'real', 'double', 'decimal', 'varchar', 'varbinary', 'date'];
/** The generators of `generateColumns` whose types each connector stores. */
const STORED_TYPES = {
  iceberg: [...COMMON_TYPES, 'uuid', 'timeMicros', 'timestampMicros', 'utcMicros'],
  delta: [...COMMON_TYPES, 'tinyint', 'smallint', 'timestampMicros', 'utcMillis'],
  hive: [...COMMON_TYPES, 'tinyint', 'smallint', 'char', 'timestampMillis'],
};

/** Names the two fields of each row in `type`. Connectors store no unnamed fields. */
function nameRowFields(type) {
  const openTypes = [];
  return type.replace(/(\w*)\(|\)|, /g, (token, base) => {
    if (token === ')') openTypes.pop();
    if (base !== undefined) openTypes.push(base);
    if (base === 'row') return 'row(a ';
    return token === ', ' && openTypes.at(-1) === 'row' ? ', b ' : token;
  });
}

/** Returns a query for 100 rows, numbered in the column `n`. */
async function generateStorableQuery(client, catalog, seed) {
  const { source, flat, nested } = generateColumns(createRng(seed), STORED_TYPES[catalog], 2);
  const generatedQuery = `SELECT n, ${[...flat, ...nested]} FROM UNNEST(sequence(1, 100)) numbers (n) ${source}`;
  const { columns } = await client.query(`${generatedQuery} LIMIT 0`);
  const casts = columns.map(({ name, type }) => `CAST(${name} AS ${nameRowFields(type)}) ${name.toLowerCase()}`);
  return `SELECT ${casts} FROM (${generatedQuery})`;
}

module.exports = { STORED_TYPES, generateStorableQuery };
