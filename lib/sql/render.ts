// Renders a statement's text and values as SQL, such that no value or fragment can change its syntactic structure.
import { validateWellFormed } from '../validation.ts';
import { getErrorCode, getErrorMessage, createOptionError } from '../errors.ts';
import { SqlIdentifier, SqlList, RenderedSql, SqlTemplate } from './fragments.ts';
import { renderLiteral, renderListItems } from './literals.ts';
import { SourceMap } from './source-map.ts';
import { bindParams } from './params.ts';
import { getEndState, scanTokens } from './scanner.ts';
import { stripTrailingSemicolon } from './statements.ts';

const MAX_DEPTH = 64;
const OTHER_TYPES_HINT = 'for other SQL types, see sql.date, sql.timestamp and sql.typed';
/** The keywords after which the grammar accepts only bare digits. */
export const ROW_COUNT_KEYWORDS = ['LIMIT', 'OFFSET', 'FIRST', 'NEXT'];
/** Two characters that could be parts of one token or of the start of a comment. */
const TOKEN_MERGE_PATTERN = /^([\w.'"`$&]{2}|[-+*/<>=!|:]{2}|[eE][-+])$/;

/** Returns the SQL to send, and a source map from that SQL to the user's text. */
export function renderSql(query: unknown, params: unknown): { sql: string; sourceMap: SourceMap } {
  const sourceMap = expandTemplate(bindParams(query, params), 0);
  return { sql: stripTrailingSemicolon(validateWellFormed('query', sourceMap.sentText)), sourceMap };
}

/**
 * Each piece starts outside quotes and comments, and must end outside them unless it is the last. Uses an explicit
 * stack, because a loop may nest thousands of templates.
 */
function expandTemplate(template: SqlTemplate, depth: number): SourceMap {
  const sourceMap = new SourceMap();
  const stack = [{ template, nextIndex: 0 }];
  let lastWords: string[] = [];
  let lastCharacter = '';
  let parameterNumber = 0;
  while (stack.length) {
    const frame = stack.at(-1)!;
    const { pieces, values, names } = frame.template;
    const namedPlaceholder = names && `:${names[frame.nextIndex]}`;
    let piece = pieces[frame.nextIndex];
    let value = values[frame.nextIndex];
    frame.nextIndex++;
    // Only an empty fragment is safe inside quotes or a comment.
    while (value instanceof SqlTemplate && value.isEmpty && getEndState(piece) !== 'code') {
      piece += pieces[frame.nextIndex];
      value = values[frame.nextIndex];
      frame.nextIndex++;
    }
    const endsTemplate = frame.nextIndex === pieces.length;
    if (TOKEN_MERGE_PATTERN.test(lastCharacter + piece.charAt(0))) sourceMap.appendText(' ', '');
    sourceMap.appendText(piece);
    lastCharacter = piece.at(-1) ?? lastCharacter;
    if (endsTemplate) stack.pop();
    if (!stack.length && !depth) break;

    const state = getEndState(piece);
    if (state !== 'code' && !endsTemplate)
      throw createOptionError('a value cannot appear inside quotes or a comment', {
        hint: 'remove the quotes, because values are quoted automatically',
      });
    if (state === 'enclosed') throw createOptionError('a nested sql template leaves a quote or a comment open');
    if (state === 'lineComment') {
      sourceMap.appendText('\n', '');
      lastCharacter = '\n';
    }
    for (const token of scanTokens(piece)) lastWords = [lastWords.at(-1) ?? '', token.text];
    if (value instanceof SqlTemplate) {
      stack.push({ template: value, nextIndex: 0 });
    } else if (!endsTemplate) {
      parameterNumber++;
      const items = value instanceof SqlList ? value.values : [value];
      sourceMap.parameterUsage.hasString ||= items.some((item) => typeof item === 'string');
      sourceMap.parameterUsage.hasArrayAfterIn ||= Array.isArray(value) && isAfterIn(lastWords);
      try {
        sourceMap.appendText(
          ` ${renderValueInContext(lastWords, value, depth)} `,
          value instanceof SqlIdentifier ? value.text : (namedPlaceholder ?? '?'),
        );
      } catch (error) {
        if (depth || getErrorCode(error) !== 'INVALID_OPTION') throw error;
        throw createOptionError(`parameter ${namedPlaceholder ?? parameterNumber}: ${getErrorMessage(error)}`, {
          hint: OTHER_TYPES_HINT,
        });
      }
      lastWords = [];
      lastCharacter = ' ';
    }
  }
  return sourceMap;
}

function isAfterIn([beforeLast, last]: string[]): boolean {
  return last === 'IN' || (beforeLast === 'IN' && last === '(');
}

function renderValueInContext(lastWords: string[], value: unknown, depth: number): string {
  const last = lastWords[1];
  const isInteger = typeof value === 'bigint' || Number.isSafeInteger(value);
  if (isInteger && Number(value) >= 0 && ROW_COUNT_KEYWORDS.includes(last)) return String(value);
  // The grammar accepts only a string literal after INTERVAL.
  if (last === 'INTERVAL' && (isInteger || Number.isFinite(value))) return String(value).replace(/^(-?)(.*)/, "$1'$2'");
  if (!(value instanceof SqlList) || !isAfterIn(lastWords)) return renderValue(value, depth);
  const items = renderListItems(value.values, (item) => renderValue(item, depth + 1));
  const list = items.join(', ') || 'SELECT NULL WHERE FALSE';
  return last === 'IN' ? `(${list})` : list;
}

function renderValue(value: unknown, depth: number): string {
  if (depth > MAX_DEPTH)
    throw createOptionError(`the value is nested more than ${MAX_DEPTH} levels deep, or is circular`);
  const renderItem = (item: unknown): string => renderValue(item, depth + 1);
  if (value instanceof RenderedSql) return value.text;
  if (value instanceof SqlTemplate) return expandTemplate(value, depth + 1).sentText;
  if (!(value instanceof SqlList)) return renderLiteral(value, renderItem);
  if (!value.values.length) throw createOptionError('an empty sql.list is allowed only after IN or NOT IN');
  return value.values.map(renderItem).join(', ');
}
