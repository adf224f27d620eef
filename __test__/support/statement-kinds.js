// One statement of each kind in the grammars of Trino and PrestoDB, for the tests of `readOnly`.

const SEPARATORS = [' ', '\n', '\t', '/**/', '/* SELECT */', "/* ' /* */", '-- SELECT\n', '-- "\r'];

/** `table` has the integer column `n`. The session has prepared the statements that these execute. */
function listStatementKinds(table, newName, isTrino) {
  const newTable = `memory.default.${newName}`;
  const reads = [
    ...[`SELECT 'DROP TABLE t' FROM ${table}`, `WITH "t" AS (TABLE ${table}) TABLE "t"`, 'VALUES 1', '((SELECT 1))'],
    ...[`SHOW CREATE TABLE ${table}`, `DESC ${table}`, 'DESCRIBE INPUT "mutation"', 'EXPLAIN (FORMAT JSON) (SELECT 1)'],
    ...['EXPLAIN ANALYZE VERBOSE VALUES 1', 'EXECUTE "lookup"', 'EXECUTE "long_lookup"', 'USE "tpch"."tiny"'],
    ...[`SET SESSION "query_max_run_time" = '1h'`, 'RESET SESSION "query_max_run_time"', 'START TRANSACTION', 'COMMIT'],
    ...['START TRANSACTION READ WRITE', 'ROLLBACK', `PREPARE "p" FROM DROP TABLE ${table}`, 'DEALLOCATE PREPARE "p"'],
    ...(isTrino ? ["EXECUTE IMMEDIATE 'SELECT ''a'', ?' USING 1", "SET TIME ZONE 'UTC'"] : []),
  ];
  const changes = [
    ...[
      `INSERT INTO ${table} VALUES (2)`,
      `UPDATE ${table} SET n = 2`,
      `DELETE FROM ${table}`,
      `TRUNCATE TABLE ${table}`,
    ],
    `MERGE INTO ${table} USING (VALUES 1) ON true WHEN MATCHED THEN DELETE`,
    ...[`CREATE TABLE ${newTable} AS SELECT 1 n`, `CREATE OR REPLACE TABLE ${table} (m date)`, `DROP TABLE ${table}`],
    ...['RENAME TO t', 'ADD COLUMN m date', 'DROP COLUMN n', 'EXECUTE optimize', 'SET PROPERTIES a = 1'].map(
      (action) => `ALTER TABLE ${table} ${action}`,
    ),
    ...['VIEW', 'MATERIALIZED VIEW', 'SCHEMA', 'CATALOG', 'ROLE', 'FUNCTION', 'TYPE', 'BRANCH'].flatMap((kind) =>
      ['CREATE', 'ALTER', 'DROP'].map((verb) => `${verb} ${kind} ${newTable} AS SELECT 1 n`),
    ),
    ...[
      `REFRESH MATERIALIZED VIEW ${table}`,
      `ANALYZE ${table}`,
      `COMMENT ON TABLE ${table} IS 'a'`,
      'CALL system.p()',
    ],
    ...['GRANT', 'DENY'].map((verb) => `${verb} SELECT ON ${table} TO bob`),
    `WITH a (b) AS (SELECT 1), c AS (TABLE a) INSERT INTO ${table} SELECT 2`,
    `REVOKE SELECT ON ${table} FROM bob`,
  ];
  const prefixes = [
    '',
    'EXPLAIN',
    'EXPLAIN ANALYZE',
    'EXPLAIN ANALYZE VERBOSE (FORMAT JSON, TYPE LOGICAL)',
    'EXPLAIN EXPLAIN ANALYZE',
  ];
  const executions = [
    'EXECUTE mutation',
    'EXECUTE "long_mutation" USING 1',
    'EXECUTE missing',
    "EXECUTE IMMEDIATE U&'\\0044ROP'",
  ];
  const writes = [...changes, ...executions].flatMap((change) => [
    ...prefixes.map((prefix) => `${prefix} ${change}`),
    `EXECUTE IMMEDIATE '/* '' SELECT */ ${change.replaceAll("'", "''")}'`,
  ]);
  return { reads, writes };
}

/** Varies the letter case and the comments outside quotes. */
function varyStatement(rng, statement) {
  const varyMatch = (match) => {
    if (match === ' ') return rng.pick(SEPARATORS);
    return match.length > 1 ? match : rng.pick([match.toLowerCase(), match.toUpperCase()]);
  };
  return ` ${statement} `.replace(/'[^']*'|"[^"]*"|[ a-z]/gi, varyMatch);
}

module.exports = { listStatementKinds, varyStatement };
