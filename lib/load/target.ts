// Describes the table that a load writes to, and checks that its connector supports the mode.
import { createOptionError, PrestoError } from '../errors.ts';
import { fetchSessionProperties, formatInsertBehaviorProperty } from '../insert/append-check.ts';
import { describeTable, selectColumns, type TableDescription } from '../insert/columns.ts';
import { detectPrestoDb } from '../job/engine.ts';
import type { JobStatements } from '../job/statements.ts';
import type { ColumnSpec } from '../native/types.ts';
import { sql } from '../sql/template.ts';
import { planNewTable } from './new-table.ts';
import type { LoadPlan } from './options.ts';
import type { LoadSource } from './source.ts';

export interface Target {
  columns: ColumnSpec[];
  keyColumns: ColumnSpec[];
  isNew: boolean;
  /** Whether the rows are replaced by an INSERT under Hive's OVERWRITE. */
  isOverwritten: boolean;
  catalog: string;
  /** The effective session properties. They take a while to list, so the conversion of rows does not wait for them. */
  properties: Promise<Map<string, string>>;
}

export async function resolveTarget(plan: LoadPlan, source: LoadSource, statements: JobStatements): Promise<Target> {
  const table = await describeTable(plan, statements).catch((error: unknown) => {
    if (!plan.create || !isTableMissing(error)) throw error;
  });
  const catalog = statements.getCatalog(plan.table);
  const properties = fetchSessionProperties(statements);
  properties.catch(() => {});
  const columns = table
    ? table.columns
    : await planNewTable(plan, source, statements, { catalog, properties: await properties });
  const keyColumns = selectColumns('key', plan.key, columns);
  const nestedKey = keyColumns.find(({ type }) => /^(array|map|row)\(/i.test(type));
  if (nestedKey)
    throw createOptionError(`key cannot have the column ${JSON.stringify(nestedKey.name)} of type ${nestedKey.type}`, {
      option: 'key',
    });
  const mayBeOverwritten =
    Boolean(table) && plan.mode === 'replace' && (await properties).has(formatInsertBehaviorProperty(catalog));
  const isOverwritten = mayBeOverwritten && (await isHiveTable(plan, statements));
  if (isOverwritten) await assertCanOverwrite(keyColumns, table!, statements);
  return { columns, keyColumns, isNew: !table, isOverwritten, catalog, properties };
}

/** Returns the session properties that make an INSERT into `catalog` behave as `behavior`, if it writes to Hive. */
export async function getInsertProperties(
  target: Target,
  catalog: string,
  behavior: 'APPEND' | 'OVERWRITE',
): Promise<Record<string, string>> {
  const effectiveValues = await target.properties;
  const ownName = formatInsertBehaviorProperty(catalog);
  const properties: Record<string, string> = effectiveValues.has(ownName) ? { [ownName]: behavior } : {};
  // Any catalog can redirect a table to a Hive catalog.
  for (const [name, value] of effectiveValues)
    if (name.endsWith(formatInsertBehaviorProperty('')) && value.toUpperCase() !== 'APPEND')
      properties[name] ??= 'APPEND';
  return properties;
}

function isTableMissing(error: unknown): boolean {
  // PrestoDB has no code for this.
  return (
    error instanceof PrestoError &&
    (error.code === 'TABLE_NOT_FOUND' || /\bTable .* does not exist$/.test(error.message))
  );
}

/** A Hive catalog can redirect to an Iceberg or Delta Lake table, which would ignore OVERWRITE and append. */
async function isHiveTable({ table }: LoadPlan, statements: JobStatements): Promise<boolean> {
  const { rows } = await statements.runQuery(sql`SHOW CREATE TABLE ${table}`);
  const tableProperties = rows[0][0].split('\nWITH (').at(-1)!;
  return /^ +format = /m.test(tableProperties) && !/^ +format_version = /m.test(tableProperties);
}

async function assertCanOverwrite(
  keyColumns: ColumnSpec[],
  table: TableDescription,
  statements: JobStatements,
): Promise<void> {
  // PrestoDB would ignore OVERWRITE, and append.
  if (!table.partitionNames.length && (await detectPrestoDb(statements)))
    throw createOptionError("mode cannot be 'replace' for a Hive table without partitions on PrestoDB", {
      option: 'mode',
    });
  assertKeyIsPartitioning(keyColumns, table);
}

function assertKeyIsPartitioning(keyColumns: ColumnSpec[], { partitionNames }: TableDescription): void {
  const keyNames = new Set(keyColumns.map(({ name }) => name));
  if (!keyNames.symmetricDifference(new Set(partitionNames)).size) return;
  const expected = partitionNames.length
    ? `the partition columns (${partitionNames.join(', ')})`
    : 'omitted if the table has no partitions';
  throw createOptionError(
    `key must be ${expected}, because Hive replaces only whole partitions, got [${[...keyNames].join(', ')}]`,
    { option: 'key' },
  );
}
