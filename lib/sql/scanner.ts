// A minimal SQL tokenizer that finds strings, comments, `?` placeholders and statement boundaries.

export interface Token {
  /** Keywords and unquoted identifiers are converted to upper case. */
  text: string;
  start: number;
  end: number;
}

// A doubled quote is scanned as two adjacent strings, which is equivalent here. `$$` quotes a routine in another
// language.
const TOKEN = /--[^\r\n]*|\/\*[^]*?(?:\*\/|$)|\$\$[^]*?(?:\$\$|$)|'[^']*'?|"[^"]*"?|`[^`]*`?|(\w+)|\S/g;
const DELIMITER_PAIRS = [
  ['/*', '*/'],
  ['$$', '$$'],
  ["'", "'"],
  ['"', '"'],
  ['`', '`'],
];
/** The keywords that follow an END that does not close a BEGIN. */
const CONTROL_FLOW_BLOCKS = ['IF', 'CASE', 'LOOP', 'WHILE', 'REPEAT'];
const ROUTINE_STATEMENTS = [...CONTROL_FLOW_BLOCKS, 'BEGIN', 'DECLARE', 'ITERATE', 'LEAVE', 'RETURN', 'SET'];

function* scanTokensAndComments(sql: string): Generator<Token> {
  for (const { 0: text, 1: word, index: start } of sql.matchAll(TOKEN)) {
    yield { text: word?.toUpperCase() ?? text, start, end: start + text.length };
  }
}

function isComment({ text }: Token): boolean {
  return text.startsWith('--') || text.startsWith('/*');
}

/** Yields the tokens of `sql`, excluding comments. */
export function* scanTokens(sql: string): Generator<Token> {
  for (const token of scanTokensAndComments(sql)) if (!isComment(token)) yield token;
}

/**
 * Returns the lexical state at the end of `sql`. `enclosed` means inside a string, a quoted name or a block comment.
 */
export function getEndState(sql: string): 'code' | 'lineComment' | 'enclosed' {
  let lastToken: Token | undefined;
  for (const token of scanTokensAndComments(sql)) lastToken = token;
  if (!lastToken || lastToken.end < sql.length) return 'code';
  const { text } = lastToken;
  if (text.startsWith('--')) return 'lineComment';
  const isUnterminated = ([open, close]: string[]): boolean =>
    text.startsWith(open) && !text.slice(open.length).endsWith(close);
  return DELIMITER_PAIRS.some(isUnterminated) ? 'enclosed' : 'code';
}

interface TokenInContext {
  token: Token;
  previous: string;
  /** Whether the token starts where the previous one ends. */
  isAdjacent: boolean;
  next: string;
  afterNext: string;
}

/** Yields each token with the texts of its neighbors, in constant memory. A missing neighbor is the empty string. */
export function* scanWithContext(sql: string): Generator<TokenInContext> {
  const iterator = scanTokens(sql);
  let previous: Token | undefined;
  let token: Token | undefined = iterator.next().value;
  let next: Token | undefined = iterator.next().value;
  while (token) {
    const afterNext: Token | undefined = iterator.next().value;
    yield {
      token,
      previous: previous?.text ?? '',
      isAdjacent: previous?.end === token.start,
      next: next?.text ?? '',
      afterNext: afterNext?.text ?? '',
    };
    previous = token;
    token = next;
    next = afterNext;
  }
}

/** Yields the offsets of each statement in `script`, excluding the semicolons around it. */
export function* scanStatementSpans(script: string): Generator<{ start: number; end: number }> {
  let start = 0;
  let isEmpty = true;
  let inRoutine = false;
  let blockDepth = 0;
  for (const { token, previous, next, afterNext } of scanWithContext(script)) {
    if (token.text === ';' && !blockDepth) {
      if (!isEmpty) yield { start, end: token.start };
      start = token.end;
      isEmpty = true;
      inRoutine = false;
      continue;
    }
    isEmpty = false;
    inRoutine ||= token.text === 'RETURNS' && previous === ')';
    // BEGIN is not reserved either. The END of a CASE expression never follows a semicolon.
    if (token.text === 'BEGIN' && inRoutine && (ROUTINE_STATEMENTS.includes(next) || afterNext === ':')) blockDepth++;
    if (token.text === 'END' && blockDepth && previous === ';' && !CONTROL_FLOW_BLOCKS.includes(next)) blockDepth--;
  }
  if (!isEmpty) yield { start, end: script.length };
}
