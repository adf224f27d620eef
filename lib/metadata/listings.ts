// Lists catalogs, schemas, tables and columns. Each statement reads one catalog, so no other connector can fail it.
import type * as api from 'presto-stream-client';
import { correctRowTypes } from '../job/row-types.ts';
import type { JobStatements } from '../job/statements.ts';
import { parseNameOption } from '../options/identifier.ts';
import { addDataType } from '../rows/data-types.ts';
import { SqlIdentifier } from '../sql/fragments.ts';
import { sql } from '../sql/template.ts';

export async function listCatalogs(statements: JobStatements): Promise<string[]> {
  const { rows } = await statements.runQuery('SHOW CATALOGS');
  return rows.map(([name]) => name);
}

export async function listSchemas(statements: JobStatements, catalogName: unknown): Promise<string[]> {
  const [catalog] = resolveName(statements, catalogName, ['catalog']);
  const { rows } = await statements.runQuery(sql`SHOW SCHEMAS FROM ${sql.identifier(catalog)}`);
  return rows.map(([name]) => name);
}

export async function listTables(statements: JobStatements, schemaName: unknown): Promise<api.TableInfo[]> {
  const [catalog, schema] = resolveName(statements, schemaName, ['catalog', 'schema']);
  const { rows } = await statements.runQuery(sql`
    SELECT table_name, table_type FROM ${sql.identifier(catalog)}.information_schema.tables
    WHERE table_schema = ${schema} ORDER BY table_name`);
  // Unlike information_schema, this fails if the schema does not exist.
  if (!rows.length) await statements.runQuery(sql`SHOW TABLES FROM ${sql.identifier(catalog, schema)}`);
  return rows.map(([name, type]) => ({ catalog, schema, name, type: type.endsWith('VIEW') ? 'view' : 'table' }));
}

export async function listColumns(statements: JobStatements, tableName: unknown): Promise<api.ColumnInfo[]> {
  const [catalog, schema, name] = resolveName(statements, tableName ?? '', ['catalog', 'schema', 'table']);
  const table = new SqlIdentifier([catalog, schema, name]);
  const { rows } = await statements.runQuery(sql`
    SELECT column_name, data_type, is_nullable, comment FROM ${sql.identifier(catalog)}.information_schema.columns
    WHERE table_schema = ${schema} AND table_name = ${name} ORDER BY ordinal_position`);
  let columns = rows.map(([columnName, type, isNullable, comment]) => ({
    name: columnName,
    type,
    nullable: isNullable !== 'NO',
    comment: comment || null,
  }));
  // information_schema omits a table that is missing or unreadable, whereas this reports the cause.
  if (!columns.length) {
    const result = await statements.runQuery(sql`SELECT * FROM ${table} LIMIT 0`);
    columns = result.columns.map((column) => ({ name: column.name, type: column.type, nullable: true, comment: null }));
  }
  return (await correctRowTypes(table, columns, statements)).map(addDataType);
}

/** Returns all parts of a name in lower case, as the engines store them. The session provides the missing parts. */
function resolveName({ session }: JobStatements, name: unknown, partNames: string[]): string[] {
  const parts = name === undefined || name === null ? [] : parseNameOption(partNames.at(-1)!, name, partNames).parts;
  const defaultParts = [session.catalog ?? '', session.schema ?? ''].slice(0, partNames.length - parts.length);
  return [...defaultParts, ...parts].map((part) => part.toLowerCase());
}
