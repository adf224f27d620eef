// Parses the options that name a table, a schema or a catalog.
import { createOptionError } from '../errors.ts';
import { SqlIdentifier } from '../sql/fragments.ts';
import { formatValue } from '../validation.ts';

const NAME_PART = /\s*(?:"((?:[^"]|"")+)"|([^\s."]+))\s*(?:\.(?!$)|$)/gy;

/** Parses a dotted name, which has at most the parts in `partNames`. */
export function parseNameOption(option: string, value: unknown, partNames: string[]): SqlIdentifier {
  if (value instanceof SqlIdentifier && value.parts.length <= partNames.length) return value;
  const parts = typeof value === 'string' ? [...value.matchAll(NAME_PART)] : [];
  if (!parts.length || parts.length > partNames.length || parts.map(([match]) => match).join('') !== value) {
    throw createOptionError(
      `${option} must be a name such as ${partNames.join('.')}, or a sql.identifier, got ${formatValue(value)}`,
      { option },
    );
  }
  return new SqlIdentifier(parts.map(([, quoted, unquoted]) => unquoted ?? quoted.replaceAll('""', '"')));
}
