// Finds the `?` and `:name` placeholders of a statement.
import { scanWithContext } from './scanner.ts';

export interface Placeholder {
  start: number;
  end: number;
  /** The text of the preceding token. */
  previous: string;
  /** Undefined for `?`. */
  name?: string;
}

const NAMED_PLACEHOLDER = /:([\p{L}_][\p{L}\p{N}_]*)/uy;
const JSON_OBJECT_FUNCTIONS = ['JSON_OBJECT', 'JSON_OBJECTAGG'];
const LABELED_STATEMENTS = ['LOOP', 'WHILE', 'REPEAT'];
/** An operand follows each of these, so a colon after one starts a placeholder. */
const OPERATOR_KEYWORD =
  /^(AND|BETWEEN|CASE|DEFAULT|ELSE|ELSEIF|ESCAPE|FROM|IF|IN|INTERVAL|KEY|LIKE|NOT|OR|RETURN|THEN|UNTIL|VALUE|WHEN|WHILE|ZONE)$/;

/** In a row pattern, `?` is a quantifier and is skipped. */
export function findPositionalPlaceholders(sql: string): Placeholder[] {
  const placeholders: Placeholder[] = [];
  const openParentheses: { isAfterPattern: boolean; placeholderCount: number }[] = [];
  for (const { token, previous, next } of scanWithContext(sql)) {
    const { text, start, end } = token;
    if (text === '?') placeholders.push({ start, end, previous });
    if (text === '(')
      openParentheses.push({ isAfterPattern: previous === 'PATTERN', placeholderCount: placeholders.length });
    const closedParenthesis = text === ')' ? openParentheses.pop() : undefined;
    // PATTERN is not reserved, so only the next keyword distinguishes it from a function or a table of that name.
    if (closedParenthesis?.isAfterPattern && ['DEFINE', 'SUBSET'].includes(next))
      placeholders.length = closedParenthesis.placeholderCount;
  }
  return placeholders;
}

/** Skips the colon of a routine's label, of a member of `JSON_OBJECT`, and of `::`. */
export function findNamedPlaceholders(sql: string): Placeholder[] {
  const placeholders: Placeholder[] = [];
  const enclosingFunctions: string[] = [];
  let inRoutine = false;
  for (const { token, previous, isAdjacent, next } of scanWithContext(sql)) {
    const { text, start } = token;
    inRoutine ||= text === 'RETURNS' && previous === ')';
    if (text === '(') enclosingFunctions.push(previous);
    if (text === ')') enclosingFunctions.pop();
    if (text !== ':' || (previous === ':' && isAdjacent)) continue;
    const canBeSeparator =
      JSON_OBJECT_FUNCTIONS.includes(enclosingFunctions.at(-1) ?? '') ||
      (inRoutine && LABELED_STATEMENTS.includes(next));
    const followsOperand = /[\p{L}\p{N}_'")\]]$/u.test(previous) && (isAdjacent || !OPERATOR_KEYWORD.test(previous));
    if (canBeSeparator && followsOperand) continue;
    NAMED_PLACEHOLDER.lastIndex = start;
    const [match, name] = NAMED_PLACEHOLDER.exec(sql) ?? [];
    if (match) placeholders.push({ start, end: start + match.length, previous, name });
  }
  return placeholders;
}

/** Returns the pieces of `sql` around `placeholders`. */
export function splitAtPlaceholders(sql: string, placeholders: Placeholder[]): string[] {
  return [{ end: 0 }, ...placeholders].map(({ end }, index) => sql.slice(end, placeholders[index]?.start));
}
