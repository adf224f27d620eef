// The `sql` tag and its helpers.
import type * as api from 'presto-stream-client';
import { createWrongTypeError } from '../validation.ts';
import { createOptionError } from '../errors.ts';
import { SqlIdentifier, SqlList, RenderedSql, Sql, SqlTemplate } from './fragments.ts';
import { renderSql } from './render.ts';
import { splitScript } from './statements.ts';
import { formatNumberForType, renderTypedLiteral, renderZonelessLiteral } from './typed.ts';

const ESCAPE_SEQUENCE =
  /\\(?:u\{([\da-fA-F]+)\}|u([\da-fA-F]{4})|x([\da-fA-F]{2})|(0(?!\d)|\$(?=\{)|[bfnrtv'"`\\\n\u2028\u2029]))/g;
const ESCAPED_CHARACTERS: Record<string, string> = {
  ...{ 0: '\0', b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v' },
  ...{ '\n': '', '\u2028': '', '\u2029': '' },
};

/** Decodes escape sequences as JavaScript does, but keeps a backslash that it would drop or reject, as in `'\d+'`. */
function decodeEscapes(raw: string): string {
  return raw.replace(
    ESCAPE_SEQUENCE,
    (match, codePointHex?: string, codeUnitHex?: string, byteHex?: string, character?: string) => {
      if (character) return ESCAPED_CHARACTERS[character] ?? character;
      const codePoint = parseInt(codePointHex ?? codeUnitHex ?? byteHex ?? '', 16);
      return codePoint <= 0x10ffff ? String.fromCodePoint(codePoint) : match;
    },
  );
}

function createTemplate(strings: TemplateStringsArray, ...values: api.Parameter[]): Sql {
  if (!Array.isArray(strings?.raw))
    throw createOptionError('sql is a template tag', { hint: 'write sql`...`, not sql(...)' });
  // A piece that equals its raw form has no escape sequences, or was constructed programmatically.
  return new SqlTemplate(
    strings.map((piece, index) => (piece === strings.raw[index] ? piece : decodeEscapes(strings.raw[index]))),
    values,
  );
}

function createRawFragment(name: string, text: unknown): SqlTemplate {
  if (typeof text !== 'string') throw createWrongTypeError(name, 'a string', text);
  return new SqlTemplate([text], []);
}

function parseIterableArgument(name: string, values: Iterable<api.Parameter>): api.Parameter[] {
  if (typeof values !== 'object' || !values?.[Symbol.iterator]) throw createWrongTypeError(name, 'an array', values);
  return [...values];
}

export const sql: typeof api.sql = Object.assign(createTemplate, {
  identifier(...parts: string[]): Sql {
    if (!parts.length || parts.some((part) => typeof part !== 'string' || !part)) {
      throw createOptionError('sql.identifier requires one or more non-empty strings');
    }
    return new SqlIdentifier(parts);
  },

  list(values: Iterable<api.Parameter>): Sql {
    return new SqlList(parseIterableArgument("sql.list's argument", values));
  },

  join(parts: Iterable<api.Parameter>, separator: string | api.Sql = ', '): Sql {
    const separatorFragment =
      separator instanceof Sql ? separator : createRawFragment("sql.join's separator", separator);
    const values = parseIterableArgument("sql.join's parts", parts).flatMap((part, index) =>
      index ? [separatorFragment, part] : [part],
    );
    return new SqlTemplate(Array<string>(values.length + 1).fill(''), values);
  },

  row(...values: api.Parameter[]): Sql {
    if (!values.length) throw createOptionError('sql.row requires at least one value');
    return new SqlTemplate(['ROW(', ...Array<string>(values.length - 1).fill(', '), ')'], values);
  },

  raw: (text: string): Sql => createRawFragment("sql.raw's argument", text),

  date: (value: unknown): Sql => new RenderedSql(renderZonelessLiteral(value, 'date')),

  timestamp: (value: unknown): Sql => new RenderedSql(renderZonelessLiteral(value, 'timestamp')),

  render(query: string | api.Sql, params?: api.Params): string {
    const isValue = query instanceof Sql && !(query instanceof SqlTemplate);
    return isValue ? renderSql(new SqlTemplate(['', ''], [query]), params).sql.trim() : renderSql(query, params).sql;
  },

  typed(value: string | number | bigint, type: string): Sql {
    if (!['string', 'number', 'bigint'].includes(typeof value))
      throw createWrongTypeError("sql.typed's value", 'a string or a number', value);
    if (typeof type !== 'string') throw createWrongTypeError("sql.typed's type", 'a string', type);
    const text = typeof value === 'number' ? formatNumberForType(value, type) : String(value);
    return new RenderedSql(renderTypedLiteral(text, type));
  },

  split(script: string): string[] {
    if (typeof script !== 'string') throw createWrongTypeError("sql.split's argument", 'a string', script);
    return splitScript(script);
  },
});
