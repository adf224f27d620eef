// Looks up the columns of a table.
import { createOptionError } from '../errors.ts';
import type { ColumnSpec } from '../native/types.ts';
import { sql } from '../sql/template.ts';
import { correctRowTypes } from '../job/row-types.ts';
import type { JobStatements } from '../job/statements.ts';
import type { WritePlan } from './options.ts';

export interface TableDescription {
  /** The columns in the `columns` option, or all columns by default. */
  columns: ColumnSpec[];
  /** The names of the partition columns of a Hive table. */
  partitionNames: string[];
}

export async function describeTable(
  { table, columns: names }: WritePlan,
  statements: JobStatements,
): Promise<TableDescription> {
  // DESCRIBE needs no SELECT privilege.
  const { rows } = await statements.runQuery(sql`DESCRIBE ${table}`);
  let columns = rows.map(([name, type]) => ({ name, type }));
  if (names) columns = selectColumns('columns', names, columns);
  columns = await correctRowTypes(table, columns, statements);
  return { columns, partitionNames: rows.filter(([, , extra]) => extra === 'partition key').map(([name]) => name) };
}

/** Returns the column for each of `names`, which are the value of `option`. */
export function selectColumns<C extends { name: string }>(option: string, names: string[], columns: C[]): C[] {
  const getColumn = (name: string): C => {
    const column = findColumn(columns, name);
    if (column) return column;
    const knownNames = columns.map((known) => known.name).join(', ');
    throw createOptionError(`${option} has ${JSON.stringify(name)}, but the columns are ${knownNames}`, { option });
  };
  const selectedColumns = names.map(getColumn);
  if (new Set(selectedColumns).size < names.length)
    throw createOptionError(`${option} contains a duplicate, got ${JSON.stringify(names)}`, { option });
  return selectedColumns;
}

/** The engines ignore the case of a column name. */
export function findColumn<C extends { name: string }>(columns: C[], name: string): C | undefined {
  const lowerCaseName = name.trim().toLowerCase();
  return (
    columns.find((column) => column.name === name) ??
    columns.find((column) => column.name.toLowerCase() === lowerCaseName)
  );
}
