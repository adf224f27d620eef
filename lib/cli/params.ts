// Assigns the values of `--param` to the placeholders of a script's statements.
import type * as api from 'presto-stream-client';
import { sql } from 'presto-stream-client';
import { findNamedPlaceholders, findPositionalPlaceholders } from '../sql/placeholders.ts';
import { getErrorMessage, UsageError } from './errors.ts';

const LITERAL_TYPES =
  /^(boolean|tinyint|smallint|real|double|decimal(\(.*\))?|date|time(stamp)?( with time zone)?|json|uuid|ipaddress|interval .+)$/;

/** Returns the `params` option for each of `queries`. */
export function assignParams(queries: string[], paramArguments: string[]): (api.Params | undefined)[] {
  const namesByQuery = queries.map((query) => findNamedPlaceholders(query).map(({ name }) => name!));
  if (namesByQuery.some((names) => names.length)) return assignNamedParams(namesByQuery, paramArguments);
  const unusedValues = paramArguments.map(parseParameter);
  const params = queries.map((query) => {
    const placeholderCount = findPositionalPlaceholders(query).length;
    if (placeholderCount > unusedValues.length)
      throw new UsageError('the SQL has more ? placeholders than --param values');
    return unusedValues.splice(0, placeholderCount);
  });
  if (unusedValues.length) throw new UsageError('the SQL has fewer ? placeholders than --param values');
  return params;
}

function assignNamedParams(namesByQuery: string[][], paramArguments: string[]): (api.Params | undefined)[] {
  const usedNames = new Set(namesByQuery.flat());
  const values = new Map<string, api.Parameter>();
  for (const argument of paramArguments) {
    const [, name, value] = /^\s*:?([^=]*?)\s*=([^]*)$/.exec(argument) ?? [];
    if (!name) throw new UsageError('the SQL has :name placeholders, so --param takes NAME=VALUE');
    if (!usedNames.has(name)) throw new UsageError(`--param sets ${name}, but the SQL has no :${name}`);
    if (values.has(name)) throw new UsageError(`--param sets ${name} twice`);
    values.set(name, parseParameter(value));
  }
  const [missingName] = usedNames.difference(values);
  if (missingName) throw new UsageError(`the SQL has :${missingName}; pass --param ${missingName}=VALUE`);
  return namesByQuery.map((names) =>
    names.length ? Object.fromEntries(names.map((name) => [name, values.get(name)!])) : undefined,
  );
}

/** Only a type name counts as a prefix, so `https://…` and `12:30` are strings. */
function parseParameter(argument: string): api.Parameter {
  const [, prefix = '', value] = /^([^:]+):([^]*)$/.exec(argument) ?? [];
  const type = prefix.toLowerCase();
  if (type === 'varchar') return value;
  if (!['bigint', 'integer', 'int'].includes(type))
    return LITERAL_TYPES.test(type) ? parseTypedParameter(value, type) : argument;
  if (!/^[-+]?\d+$/.test(value)) throw new UsageError(`--param ${argument} is not an integer`);
  return type === 'bigint' || !Number.isSafeInteger(Number(value)) ? BigInt(value) : Number(value) + 0;
}

function parseTypedParameter(value: string, type: string): api.Sql {
  try {
    return sql.typed(value, type);
  } catch (error) {
    throw new UsageError(`--param: ${getErrorMessage(error)}`);
  }
}
