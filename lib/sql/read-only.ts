// Implements the `readOnly` option with a list of allowed statements, so that an unknown kind is rejected.
// `node:zlib` is loaded lazily, because only a long prepared statement needs it.
import { createPrestoError } from '../errors.ts';
import { scanTokens, type Token } from './scanner.ts';
import { READ_KEYWORDS, SESSION_KEYWORDS } from './statements.ts';

/** Trino returns a long prepared statement in this form. */
const COMPRESSED_PREFIX = '$zstd:';
const EXPLAIN_OPTIONS = ['FORMAT', 'TYPE'];
const WRITE_KEYWORDS = ['INSERT', 'UPDATE', 'DELETE', 'MERGE', 'CREATE'];
const MAX_EXECUTE_DEPTH = 4;

export function createReadOnlyError(subject: string): Error {
  return createPrestoError('READ_ONLY', `readOnly does not allow ${subject}`, { option: 'readOnly' });
}

/** `prepared` has the prepared statements of the session. */
export function assertReadOnly(sql: string, prepared: Record<string, string>, depth = 0): void {
  const tokens = scanTokens(sql);
  let keyword = skipExplainPrefix(tokens);
  if (keyword === 'WITH') keyword = findWriteAfterWith(tokens) ?? keyword;
  if (keyword === 'COMMIT' || READ_KEYWORDS.includes(keyword) || SESSION_KEYWORDS.includes(keyword)) return;
  if (keyword !== 'EXECUTE' || depth === MAX_EXECUTE_DEPTH)
    throw createReadOnlyError(/^\w{1,20}$/.test(keyword) ? keyword : 'a statement of an unknown kind');
  const executedStatements = findExecutedStatements(tokens, prepared);
  if (!executedStatements.length)
    throw createReadOnlyError('EXECUTE of a statement that this session has not prepared');
  for (const executed of executedStatements) assertReadOnly(executed, prepared, depth + 1);
}

/**
 * Returns the first token of the statement that is explained, or else of the statement itself. EXPLAIN of a write is
 * rejected even without ANALYZE, because some connectors create the table while they plan CREATE TABLE AS.
 */
function skipExplainPrefix(tokens: Iterator<Token>): string {
  const readTokenText = (): string => tokens.next().value?.text ?? '';
  let text = readTokenText();
  while (text === 'EXPLAIN') {
    text = readTokenText();
    while (text === 'ANALYZE' || text === 'VERBOSE') text = readTokenText();
    // Otherwise the parenthesis opens a query, and the rest of the tokens are not needed.
    if (text === '(' && EXPLAIN_OPTIONS.includes(readTokenText())) {
      while (text && text !== ')') text = readTokenText();
      text = readTokenText();
    }
  }
  return text;
}

/** `tokens` is positioned after WITH. Returns the keyword of a write that follows the named queries. */
function findWriteAfterWith(tokens: Iterable<Token>): string | undefined {
  let depth = 0;
  let previous = '';
  for (const { text } of tokens) {
    if (text === '(') depth++;
    if (text === ')') depth--;
    if (!depth && text === 'SELECT') break;
    if (!depth && previous === ')' && WRITE_KEYWORDS.includes(text)) return text;
    previous = text;
  }
  return undefined;
}

/** `tokens` is positioned after EXECUTE. */
function findExecutedStatements(tokens: IteratorObject<Token>, prepared: Record<string, string>): string[] {
  const [first = '', second = ''] = joinQuotedTokens(tokens);
  if (first === 'IMMEDIATE' && second.startsWith("'")) return [unquoteText(second)];
  // The scanner has changed the case of an unquoted name.
  const name = (first.startsWith('"') ? unquoteText(first) : first).toUpperCase();
  return Object.entries(prepared)
    .filter(([preparedName]) => preparedName.toUpperCase() === name)
    .map(([, statement]) => decompressStatement(statement));
}

/** The scanner splits a string literal or a quoted name at each doubled quote. */
function joinQuotedTokens(tokens: Iterable<Token>): string[] {
  const texts: string[] = [];
  let previous: Token | undefined;
  for (const token of tokens) {
    const isContinuation =
      previous?.end === token.start && /^['"]/.test(token.text) && previous.text[0] === token.text[0];
    if (isContinuation) texts[texts.length - 1] += token.text;
    else texts.push(token.text);
    previous = token;
  }
  return texts;
}

function unquoteText(text: string): string {
  return text.slice(1, -1).replaceAll(text[0].repeat(2), text[0]);
}

function decompressStatement(statement: string): string {
  if (!statement.startsWith(COMPRESSED_PREFIX)) return statement;
  const { zstdDecompressSync }: typeof import('node:zlib') = require('node:zlib');
  return zstdDecompressSync(Buffer.from(statement.slice(COMPRESSED_PREFIX.length), 'base64url')).toString();
}
