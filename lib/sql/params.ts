// Pairs the placeholders of a statement with the values in its `params` option.
import { createOptionError } from '../errors.ts';
import { createWrongTypeError } from '../validation.ts';
import { SqlTemplate } from './fragments.ts';
import { findNamedPlaceholders, findPositionalPlaceholders, splitAtPlaceholders } from './placeholders.ts';
import { isRecord } from './records.ts';

export function bindParams(query: unknown, params: unknown): SqlTemplate {
  if (!query || !(typeof query === 'string' || query instanceof SqlTemplate)) {
    throw createWrongTypeError('query', 'a string of SQL or a sql`...` template', query);
  }
  const hasParams = params !== undefined && params !== null;
  if (hasParams && !Array.isArray(params) && !isRecord(params))
    throw createWrongTypeError('params', 'an array or an object', params);
  if (query instanceof SqlTemplate) {
    if (hasParams) throw createParamsError('params cannot be used with a sql`...` template, which has its own values');
    return query;
  }
  const text = query.replace(/^\ufeff/, '');
  if (!hasParams) return new SqlTemplate([text], []);
  return Array.isArray(params)
    ? bindPositionalParams(text, params)
    : bindNamedParams(text, new Map(Object.entries(params)));
}

function bindPositionalParams(text: string, params: unknown[]): SqlTemplate {
  const placeholders = findPositionalPlaceholders(text);
  if (placeholders.length !== params.length)
    throw createParamsError(
      `the query has ${placeholders.length} ? placeholders, but params has ${params.length} values`,
    );
  return new SqlTemplate(splitAtPlaceholders(text, placeholders), params);
}

function bindNamedParams(text: string, params: Map<string, unknown>): SqlTemplate {
  if (findPositionalPlaceholders(text).length)
    throw createParamsError('the query has ? placeholders, so params must be an array, got an object');
  const placeholders = findNamedPlaceholders(text);
  const names = placeholders.map(({ name }) => name!);
  const [missingName] = new Set(names).difference(params);
  if (missingName) throw createParamsError(`the query has :${missingName}, but params has no such key`);
  const [unusedName] = new Set(params.keys()).difference(new Set(names));
  if (unusedName !== undefined)
    throw createParamsError(`params has ${JSON.stringify(unusedName)}, but the query has no such placeholder`);
  const values = names.map((name) => params.get(name));
  return new SqlTemplate(splitAtPlaceholders(text, placeholders), values, names);
}

function createParamsError(message: string): TypeError {
  return createOptionError(message, { option: 'params' });
}
