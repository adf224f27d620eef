// Validators for single options. Each returns undefined for an empty value. Only numeric and enum errors include the
// value, because any other may be a secret.
import { createOptionError } from './errors.ts';

/** The maximum delay of Node's timers. */
export const MAX_TIMEOUT_MS = 2 ** 31 - 1;

export function isEmpty(value: unknown): value is undefined | null | '' {
  return value === undefined || value === null || value === '';
}

/** Returns the option in the subject of a message. A phrase such as "the second argument" is not an option. */
function getOptionName(subject: string): string | undefined {
  return subject.includes(' ') ? undefined : subject.split('[')[0];
}

function getTypeName(value: unknown): string {
  if (value === null) return 'null';
  return Array.isArray(value) ? 'array' : typeof value;
}

/** Formats a primitive, or the type of any other value, for a message. Never pass a value that may be a secret. */
export function formatValue(value: unknown): string {
  if (typeof value === 'string') return JSON.stringify(value);
  return typeof value === 'number' || typeof value === 'boolean' ? String(value) : getTypeName(value);
}

export function createWrongTypeError(name: string, expected: string, value: unknown): TypeError {
  const type = getTypeName(value);
  return createOptionError(`${name} must be ${expected} (got ${type})`, { option: getOptionName(name) });
}

/** A lone surrogate has no UTF-8 form, and would be sent as another character. */
export function validateWellFormed(name: string, value: string): string {
  if (!value.isWellFormed())
    throw createOptionError(`${name} contains a lone surrogate, which is not valid Unicode`, {
      option: getOptionName(name),
    });
  return value;
}

export function parseStringOption(name: string, value: unknown): string | undefined {
  if (!value) return undefined;
  if (typeof value !== 'string') throw createWrongTypeError(name, 'a string', value);
  return validateWellFormed(name, value);
}

export function parseBooleanOption(name: string, value: unknown): boolean | undefined {
  if (isEmpty(value)) return undefined;
  if (typeof value !== 'boolean' && value !== 0 && value !== 1)
    throw createWrongTypeError(name, 'true or false', value);
  return Boolean(value);
}

/** Accepts a number or a numeric string from 0 to `max`, and rounds it up. Infinity means `max`. */
export function parseIntegerOption(name: string, value: unknown, max = Number.MAX_SAFE_INTEGER): number | undefined {
  if (isEmpty(value) || value === false) return undefined;
  const number = typeof value === 'string' && value.trim() ? Number(value) : value;
  if (number === Infinity) return max;
  if (typeof number !== 'number' || !(number >= 0 && number <= max)) {
    throw createOptionError(`${name} must be between 0 and ${max}, got ${formatValue(value)}`, { option: name });
  }
  return Math.ceil(number);
}

export function parseEnumOption<const T>(name: string, value: unknown, choices: readonly T[]): T | undefined {
  if (isEmpty(value)) return undefined;
  if (!choices.includes(value as T)) {
    throw createOptionError(
      `${name} must be one of ${choices.map(formatValue).join(', ')}, got ${formatValue(value)}`,
      {
        option: name,
      },
    );
  }
  return value as T;
}

export function parseObjectOption<T extends object>(name: string, value: T | undefined | null): T | undefined {
  if (!value) return undefined;
  if (typeof value !== 'object' || Array.isArray(value)) throw createWrongTypeError(name, 'an object', value);
  return value;
}

export function parseFunctionOption<T>(name: string, value: T): T {
  if (typeof value !== 'function') throw createWrongTypeError(name, 'a function', value);
  return value;
}

export function parseStringListOption(name: string, value: unknown): string[] | undefined {
  if (!value) return undefined;
  if (!Array.isArray(value)) throw createWrongTypeError(name, 'an array of strings', value);
  return value.flatMap((item, index) => parseStringOption(`${name}[${index}]`, item) ?? []);
}

/** Converts an object, a Map or fetch's Headers to a record of strings. */
export function parseRecordOption(name: string, value: unknown): Record<string, string> | undefined {
  const source = parseObjectOption(name, value as object);
  if (!source) return undefined;
  const entries = Symbol.iterator in source ? [...(source as Iterable<[string, unknown]>)] : Object.entries(source);
  const definedEntries = entries.filter(([, item]) => item !== undefined && item !== null);
  return Object.fromEntries(
    definedEntries.map(([key, item]) => {
      if (!['string', 'number', 'boolean', 'bigint'].includes(typeof item))
        throw createWrongTypeError(`${name}.${key}`, 'a string', item);
      return [validateWellFormed(name, String(key)), validateWellFormed(`${name}.${key}`, String(item))];
    }),
  );
}

export function assertKnownOptions(parentOption: string, options: object, knownNames: readonly string[]): void {
  const unknownEntry = Object.entries(options).find(
    ([name, value]) => value !== undefined && !knownNames.includes(name),
  );
  if (unknownEntry)
    throw createOptionError(`${parentOption} has no option ${JSON.stringify(unknownEntry[0])}`, {
      option: `${parentOption}.${unknownEntry[0]}`,
    });
}
