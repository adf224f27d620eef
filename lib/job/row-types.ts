// Trino's metadata omits the quotes around the field names of a row type, so such a type is read from an empty result.
import type { ColumnSpec } from '../native/types.ts';
import type { SqlIdentifier } from '../sql/fragments.ts';
import { sql } from '../sql/template.ts';
import type { JobStatements } from './statements.ts';

export async function correctRowTypes<C extends ColumnSpec>(
  table: SqlIdentifier,
  columns: C[],
  statements: JobStatements,
): Promise<C[]> {
  if (!columns.some(({ type }) => type.includes('row('))) return columns;
  const selectList = sql.join(columns.map(({ name }) => sql.identifier(name)));
  const result = await statements.runQuery(sql`SELECT ${selectList} FROM ${table} LIMIT 0`);
  return columns.map((column, index) => ({ ...column, type: result.columns[index].type }));
}
