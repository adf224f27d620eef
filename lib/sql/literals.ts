// Renders JavaScript values as SQL literals. Neither engine binds values on the wire, so this prevents SQL injection.
// Prepared statements are no alternative: PrestoDB has no `EXECUTE IMMEDIATE`, and limits headers to 8 kB.
import { types } from 'node:util';
import { createOptionError } from '../errors.ts';
import { createWrongTypeError } from '../validation.ts';
import { quoteText } from './quote.ts';
import { type TimeValue, toTimeValue } from './times.ts';
import { renderTypedLiteral, renderZonelessLiteral } from './typed.ts';
import { getSourceType, type ZonelessType } from './zoneless-dates.ts';

/** `ARRAY[]` accepts at most 254 items. */
const MAX_ARRAY_ITEMS = 200;
const MAX_DECIMAL = 10n ** 38n;

/** `renderItem` renders the elements of an array or a Map. */
export function renderLiteral(value: unknown, renderItem: (value: unknown) => string): string {
  if (value === null) return 'NULL';
  if (typeof value === 'boolean') return value ? 'TRUE' : 'FALSE';
  if (typeof value === 'string') return quoteText(value);
  if (typeof value === 'number' || typeof value === 'bigint') return renderNumberLiteral(value);
  if (types.isUint8Array(value)) return `X'${Buffer.from(value).toString('hex')}'`;
  if (Array.isArray(value)) return renderArrayLiteral(renderListItems(value, renderItem));
  if (types.isMap(value))
    return `MAP(${renderLiteral([...value.keys()], renderItem)}, ${renderLiteral([...value.values()], renderItem)})`;
  const sourceType = types.isDate(value) && getSourceType(value);
  if (sourceType) return renderZonelessDate(value, sourceType);
  const time = toTimeValue(value);
  if (time) return renderTimeLiteral(time);
  throw createWrongTypeError(
    'a value',
    'null, a boolean, number, bigint, string, Date, Temporal value, Buffer, array or Map',
    value,
  );
}

/** Renders the items of an array or of an IN list. Bare digits are safe there, and take half the length. */
export function renderListItems(values: readonly unknown[], renderItem: (value: unknown) => string): string[] {
  // One typed literal is enough to coerce the other items to its type.
  const firstBigintIndex = values.findIndex((value) => typeof value === 'bigint');
  return Array.from(values, (value, index) => {
    const isInteger = Number.isSafeInteger(value) || (typeof value === 'bigint' && BigInt.asIntN(64, value) === value);
    const isBare = isInteger && Number(value) > 0 && index !== firstBigintIndex;
    return isBare ? String(value) : renderItem(value);
  });
}

/** Rendered as an instant, `date` would be compared in the session's time zone, and differ from its source value. */
function renderZonelessDate(date: Date, sourceType: ZonelessType): string {
  // The program may have mutated `date` since it was read.
  const isWholeDay = date.getTime() % 86_400_000 === 0;
  return renderZonelessLiteral(date, isWholeDay ? sourceType : 'timestamp');
}

/**
 * Never renders bare digits: in ORDER BY they are a column position, and a minus sign could merge with the previous
 * token.
 */
function renderNumberLiteral(value: number | bigint): string {
  if (typeof value === 'bigint') {
    if (BigInt.asIntN(64, value) === value) return `BIGINT '${value}'`;
    if (value >= MAX_DECIMAL || value <= -MAX_DECIMAL)
      throw createOptionError('the bigint has more than 38 digits, the maximum precision of a decimal');
    return `DECIMAL '${value}'`;
  }
  if (Object.is(value, -0)) return "DOUBLE '-0.0'";
  if (!Number.isSafeInteger(value)) return `DOUBLE '${value}'`;
  return `${(value | 0) === value ? 'INTEGER' : 'BIGINT'} '${value}'`;
}

function renderTimeLiteral({ text, type, displayZone }: TimeValue): string {
  return displayZone
    ? `(${renderTypedLiteral(text, type)} AT TIME ZONE ${quoteText(displayZone)})`
    : renderTypedLiteral(text, type);
}

function renderArrayLiteral(items: string[]): string {
  if (items.length <= MAX_ARRAY_ITEMS) return `ARRAY[${items.join(', ')}]`;
  const parts = [];
  for (let offset = 0; offset < items.length; offset += MAX_ARRAY_ITEMS)
    parts.push(renderArrayLiteral(items.slice(offset, offset + MAX_ARRAY_ITEMS)));
  return `flatten(${renderArrayLiteral(parts)})`;
}
