// Renders the SQL that compares and displays the key of a load.
import { parseType } from '../native/addon.ts';

interface KeyColumn {
  type: string;
  /** Whether the source has NULL in this column. */
  hasNulls: boolean;
}

/** Text that can be cast to each type. Any other type accepts `0`. */
const NULL_SUBSTITUTES: Record<string, string | undefined> = {
  date: '2000-01-01',
  time: '00:00:00',
  timestamp: '2000-01-01 00:00:00',
  uuid: '00000000-0000-0000-0000-000000000000',
  ipaddress: '::1',
};

/**
 * Returns expressions that are all equal under `=` if two values of `column` are the same, even NULL or NaN. With
 * `IS NOT DISTINCT FROM`, a join is quadratic, and dynamic filtering can miss NULL.
 */
export function renderKeyTerms(reference: string, { type, hasNulls }: KeyColumn): string[] {
  const { base } = parseType(type);
  if (base === 'real' || base === 'double') {
    const kind = `CASE WHEN ${reference} IS NULL THEN 0 WHEN is_nan(${reference}) THEN 1 ELSE 2 END`;
    return [kind, `IF(NOT is_nan(${reference}), ${reference}, 0)`];
  }
  // A plain column lets the engine skip the partitions and files that have no such key.
  if (!hasNulls) return [reference];
  const nullSubstitute = NULL_SUBSTITUTES[base.split(' ')[0]] ?? '0';
  return [`(${reference} IS NULL)`, `coalesce(${reference}, CAST('${nullSubstitute}' AS ${type}))`];
}

/** Returns an expression that displays a value of the key in an error message. */
export function renderKeyLabel(reference: string, { type }: KeyColumn): string {
  const { base } = parseType(type);
  let text = `CAST(${reference} AS varchar)`;
  if (base === 'varbinary') text = `to_hex(${reference})`;
  if (base === 'json') text = `json_format(${reference})`;
  return `coalesce(${text}, 'NULL')`;
}
