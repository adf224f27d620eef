// Splits scripts into statements, and classifies statements.
import { createOptionError } from '../errors.ts';
import { scanStatementSpans, type Token, scanTokens } from './scanner.ts';

export const READ_KEYWORDS = ['SELECT', 'WITH', 'VALUES', 'TABLE', 'SHOW', 'DESCRIBE', 'DESC', '('];
export const SESSION_KEYWORDS = ['USE', 'SET', 'RESET', 'PREPARE', 'DEALLOCATE', 'START', 'ROLLBACK'];
/**
 * The server returns the names in these statements in unencoded headers, trimmed and without most Unicode characters.
 */
const NAME_SETTING_STATEMENT = /^(USE|SET PATH|SET SESSION AUTHORIZATION) /;
const INVALID_IN_HEADER = /[^ -~\xa0-\xff]|^["'] | ["']$/;

export function splitScript(script: string): string[] {
  return Array.from(scanStatementSpans(script), ({ start, end }) => script.slice(start, end).trim());
}

/** Removes the trailing semicolon of a single statement, because the engines reject it. */
export function stripTrailingSemicolon(sql: string): string {
  if (!sql.includes(';')) return sql;
  const [first, second] = scanStatementSpans(sql);
  return first && !second ? sql.slice(0, first.end) : sql;
}

function getFirstWords(sql: string): string[] {
  const words: string[] = [];
  for (const { text } of scanTokens(sql)) {
    words.push(text);
    if (words.length === 4) break;
  }
  return words;
}

export function classifyStatement(sql: string): { isWrite: boolean; isCommit: boolean; canChangeData: boolean } {
  const [first, second, ...rest] = getFirstWords(sql);
  const isWrite = first === 'EXPLAIN' ? second === 'ANALYZE' : !READ_KEYWORDS.includes(first);
  const executedKeyword = first === 'EXPLAIN' ? (rest.find((word) => word !== 'VERBOSE') ?? '') : first;
  // `(` after ANALYZE can open a list of options.
  const isRead = READ_KEYWORDS.includes(executedKeyword) && executedKeyword !== '(';
  const canChangeData = isWrite && !isRead && !SESSION_KEYWORDS.includes(executedKeyword);
  return { isWrite, isCommit: first === 'COMMIT', canChangeData };
}

/** Returns true if `sql` is a query that is also valid in parentheses. */
export function canBeSubquery(sql: string): boolean {
  let depth = 0;
  for (const { text } of scanTokens(sql)) {
    if (text === '(') depth++;
    if (text === ')' && --depth < 0) return false;
  }
  const [first, second, third] = getFirstWords(sql);
  // FUNCTION and SESSION are not reserved, and can name a common table expression.
  if (first === 'WITH') return !['FUNCTION', 'SESSION'].includes(second) || ['AS', '('].includes(third);
  return ['SELECT', 'VALUES', 'TABLE', '('].includes(first);
}

/** Returns true if `sql` is run for its result rows, as opposed to an update or a session change. */
function isQuery(sql: string): boolean {
  const [firstWord] = getFirstWords(sql);
  return firstWord === 'EXPLAIN' || READ_KEYWORDS.includes(firstWord);
}

/**
 * Like `isQuery`, but resolves EXECUTE. Call it for each statement of a script in order:
 * it records the script's PREPARE statements in `preparedStatements`.
 */
export function isQueryInScript(sql: string, preparedStatements: Map<string, string>): boolean {
  const [first, second, third]: Iterable<Token | undefined> = scanTokens(sql);
  const name = second?.text.toUpperCase() ?? '';
  if (first?.text === 'PREPARE' && third?.text === 'FROM') preparedStatements.set(name, sql.slice(third.end));
  if (first?.text !== 'EXECUTE') return isQuery(sql);
  if (name === 'IMMEDIATE' && third?.text.startsWith("'")) return isQuery(sql.slice(third.start + 1));
  return isQuery(preparedStatements.get(name) ?? '');
}

/** Throws for a name that a response header would corrupt, because the session would continue with the wrong name. */
export function assertHeaderSafeNames(sql: string): void {
  const invalidToken =
    NAME_SETTING_STATEMENT.test(getFirstWords(sql).join(' ')) &&
    [...scanTokens(sql)].find(({ text }) => INVALID_IN_HEADER.test(text));
  if (!invalidToken) return;
  throw createOptionError(
    `a session cannot store the name ${invalidToken.text}, because HTTP headers allow only ISO-8859-1 with no leading or trailing space`,
    { hint: 'use the fully qualified name in each statement' },
  );
}
