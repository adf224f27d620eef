// Describes a statement through DESCRIBE OUTPUT and DESCRIBE INPUT, with the statement in a header.
import { PrestoError } from '../errors.ts';
import { detectPrestoDb } from '../job/engine.ts';
import type { JobStatements } from '../job/statements.ts';
import type { ColumnSpec } from '../native/types.ts';
import { type Placeholder, splitAtPlaceholders } from '../sql/placeholders.ts';
import { ROW_COUNT_KEYWORDS } from '../sql/render.ts';
import { scanTokens } from '../sql/scanner.ts';
import { moveErrorLocation } from '../sql/source-map.ts';

const PREPARED_NAME = 'presto_stream_describe';
/** With one of these, PrestoDB does not list the parameters in the order of the text. */
const REORDERING_KEYWORDS = ['WITH', 'FILTER', 'OVER'];
const MAX_SEPARATE_LOOKUP_COUNT = 100;

/** Returns the SQL and the type of a placeholder at a position where an engine accepts no `?`. */
function findSubstitute({ previous }: Placeholder): { text: string; type: string } | undefined {
  if (ROW_COUNT_KEYWORDS.includes(previous)) return { text: '1', type: 'bigint' };
  if (previous === 'INTERVAL') return { text: "'1'", type: 'integer' };
  return previous === 'IN' ? { text: '(NULL)', type: 'unknown' } : undefined;
}

/** The placeholders for which `isKept` returns true become `?`, and the others a literal. */
export function replacePlaceholders(
  sql: string,
  placeholders: Placeholder[],
  isKept: (placeholder: Placeholder) => boolean,
): string {
  const replacements = placeholders.map((placeholder) => {
    let text = findSubstitute(placeholder)?.text ?? (isKept(placeholder) ? '?' : '(NULL)');
    // In `LIMIT?`, the digit would become a part of the keyword.
    if (text === '1' && /\w/.test(sql.charAt(placeholder.start - 1))) text = ' 1';
    // The padding preserves the locations of errors.
    return text.padEnd(placeholder.end - placeholder.start);
  });
  return String.raw({ raw: splitAtPlaceholders(sql, placeholders) }, ...replacements);
}

export async function fetchOutputColumns(statements: JobStatements, sql: string): Promise<ColumnSpec[]> {
  const rows = await runDescribe(statements, 'OUTPUT', sql);
  // A statement without a result has one row of NULLs.
  return rows.filter(([name]) => name !== null).map(([name, , , , type]) => ({ name, type }));
}

/** Returns the type of each of `placeholders`. */
export async function fetchInputTypes(
  statements: JobStatements,
  sql: string,
  placeholders: Placeholder[],
): Promise<string[]> {
  const fetchTypes = async (isKept: (placeholder: Placeholder) => boolean): Promise<string[]> =>
    (await runDescribe(statements, 'INPUT', replacePlaceholders(sql, placeholders, isKept))).map(([, type]) => type);
  const parameters = placeholders.filter((placeholder) => !findSubstitute(placeholder));
  let types = parameters.length ? await fetchTypes(() => true) : [];
  if (new Set(types).size > 1 && (await mayReorderParameters(statements, sql))) {
    types = [];
    for (const parameter of parameters.slice(0, MAX_SEPARATE_LOOKUP_COUNT))
      types.push(...(await fetchTypes((placeholder) => placeholder === parameter)));
  }
  const typesByParameter = new Map(parameters.map((parameter, index) => [parameter, types[index]]));
  return placeholders.map(
    (placeholder) => findSubstitute(placeholder)?.type ?? typesByParameter.get(placeholder) ?? 'unknown',
  );
}

async function mayReorderParameters(statements: JobStatements, sql: string): Promise<boolean> {
  const hasReorderingKeyword = scanTokens(sql).some(({ text }) => REORDERING_KEYWORDS.includes(text));
  return hasReorderingKeyword && (await detectPrestoDb(statements));
}

async function runDescribe(statements: JobStatements, part: 'INPUT' | 'OUTPUT', sql: string): Promise<string[][]> {
  try {
    return (await statements.runQuery(`DESCRIBE ${part} ${PREPARED_NAME}`, { prepared: { [PREPARED_NAME]: sql } }))
      .rows;
  } catch (error) {
    // A syntax error in a header returns only HTTP 400.
    if (error instanceof PrestoError && error.code === 'HTTP_400') await throwSyntaxError(statements, sql);
    throw error;
  }
}

/** Has the engine report the syntax error that `sql` is known to have. */
export async function throwSyntaxError(statements: JobStatements, sql: string): Promise<void> {
  await runWithPrefixLine(statements, `PREPARE ${PREPARED_NAME} FROM`, sql);
}

/** Returns the columns. The location of an error is relative to `sql`. */
export async function runWithPrefixLine(statements: JobStatements, prefix: string, sql: string): Promise<ColumnSpec[]> {
  try {
    return (await statements.runQuery(`${prefix}\n${sql}`)).columns;
  } catch (error) {
    if (error instanceof PrestoError && error.location && error.location.lineNumber > 1)
      moveErrorLocation(error, { ...error.location, lineNumber: error.location.lineNumber - 1 });
    throw error;
  }
}
