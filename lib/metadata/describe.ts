// Implements `describe`. A query under LIMIT 0 reads no table, has no size limit, and has exactly the columns of the
// query. Any other statement is described as a prepared statement.
import type * as api from 'presto-stream-client';
import { createOptionError, PrestoError } from '../errors.ts';
import type { JobStatements } from '../job/statements.ts';
import { getObjectKeys } from '../native/addon.ts';
import type { ColumnSpec } from '../native/types.ts';
import { addDataType } from '../rows/data-types.ts';
import { findNamedPlaceholders, findPositionalPlaceholders, type Placeholder } from '../sql/placeholders.ts';
import { assertReadOnly } from '../sql/read-only.ts';
import { renderSql } from '../sql/render.ts';
import { canBeSubquery } from '../sql/statements.ts';
import { parseEnumOption } from '../validation.ts';
import { hasMisparsedField, repairFieldNames } from './field-names.ts';
import {
  fetchInputTypes,
  fetchOutputColumns,
  replacePlaceholders,
  runWithPrefixLine,
  throwSyntaxError,
} from './prepared.ts';

export async function describeQuery(
  statements: JobStatements,
  query: unknown,
  { params, rowMode }: api.DescribeOptions,
  isReadOnly: boolean,
): Promise<api.Description> {
  const hasObjectRows = parseEnumOption('rowMode', rowMode, ['object', 'array']) !== 'array';
  const { sql, sourceMap } = renderSql(query, params);
  if (isReadOnly) assertReadOnly(sql, statements.session.prepared);
  const placeholders = findPlaceholders(sql);
  try {
    const columns = await fetchColumns(statements, sql, placeholders);
    const keys = hasObjectRows ? getObjectKeys(columns) : undefined;
    const parameterTypes = await fetchInputTypes(statements, sql, placeholders);
    return {
      columns: columns.map(({ name, type }, index) => addDataType({ name: keys?.[index] ?? name, type })),
      parameters: parameterTypes.map((type, index) => ({
        name: placeholders[index].name ?? null,
        type,
        dataType: repairFieldNames(addDataType({ type }).dataType),
      })),
    };
  } catch (error) {
    if (error instanceof PrestoError) sourceMap.remapErrorLocation(error);
    throw error;
  }
}

function findPlaceholders(sql: string): Placeholder[] {
  const positional = findPositionalPlaceholders(sql);
  const named = findNamedPlaceholders(sql);
  if (positional.length && named.length)
    throw createOptionError('the query has both ? and :name placeholders', { option: 'query' });
  return [...positional, ...named];
}

async function fetchColumns(
  statements: JobStatements,
  sql: string,
  placeholders: Placeholder[],
): Promise<ColumnSpec[]> {
  const isQuery = canBeSubquery(sql);
  if (isQuery && !placeholders.length) return fetchSubqueryColumns(statements, sql);
  const columns = await fetchOutputColumns(
    statements,
    replacePlaceholders(sql, placeholders, () => true),
  );
  if (!isQuery || !columns.some((column) => hasMisparsedField(addDataType(column).dataType))) return columns;
  return fetchSubqueryColumns(
    statements,
    replacePlaceholders(sql, placeholders, () => false),
  );
}

async function fetchSubqueryColumns(statements: JobStatements, sql: string): Promise<ColumnSpec[]> {
  try {
    const columns = await runWithPrefixLine(statements, 'SELECT * FROM (', `${sql}\n) LIMIT 0`);
    return columns.map(({ name, type }) => ({ name, type }));
  } catch (error) {
    // If the query is incomplete, this error is about the closing parenthesis.
    const isPastEnd = error instanceof PrestoError && (error.location?.lineNumber ?? 0) > sql.split('\n').length;
    if (isPastEnd) await throwSyntaxError(statements, sql);
    throw error;
  }
}
