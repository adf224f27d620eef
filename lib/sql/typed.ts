// Implements `sql.typed`: renders text as a literal of a named type. It also accepts JavaScript's formats, which the
// engines reject.
import { createOptionError } from '../errors.ts';
import { quoteText } from './quote.ts';
import { isUtc, assertTimeInRange, parseTimeParts, toTimeValue } from './times.ts';

/** Larger than the precision of any decimal type. */
const MAX_EXPONENT = 100;

/** A type without parameters takes its precision from the text. A CAST would round to the type's default. */
export function renderTypedLiteral(text: string, type: string): string {
  const typeName = type.trim().toUpperCase().replace(/\s+/g, ' ');
  const interval = /^INTERVAL (YEAR TO MONTH|DAY TO SECOND)$/.exec(typeName);
  if (interval) return `INTERVAL ${text.startsWith('-') ? '-' : ''}${quoteText(text.replace(/^-/, ''))} ${interval[1]}`;
  const [, base, parameters, zoneClause] =
    /^([A-Z]\w*)( ?\( ?\d+ ?(?:, ?\d+ ?)?\))?( WITH(?:OUT)? TIME ZONE)?$/.exec(typeName) ?? [];
  if (!base)
    throw createOptionError(`type must be a scalar type such as date or decimal(10, 2), got ${JSON.stringify(type)}`);
  const renderLiteral = (literalText: string): string =>
    parameters ? `CAST(${quoteText(literalText)} AS ${typeName})` : `${base} ${quoteText(literalText)}`;
  if (base === 'DECIMAL') return renderLiteral(expandExponent(text));
  if (!/^(DATE|TIME|TIMESTAMP)$/.test(base)) return renderLiteral(text);
  const parts = parseTimeParts(text);
  assertTimeInRange(parts);
  const { date, clock, fraction, zone: textZone } = parts;
  if (!date && !clock) return renderLiteral(text);
  if (base === 'DATE') return renderLiteral(clock || textZone ? text : date);

  const localText = [date, clock].filter(Boolean).join(' ');
  // PrestoDB has no precision parameter, so this cast rejects the digits that its literals would silently drop.
  const preciseType = `${base}${/[1-9]/.test(fraction.slice(3)) ? `(${fraction.length})` : ''}${zoneClause ?? ''}`;
  const renderExactLiteral = (literalText: string): string =>
    parameters || !preciseType.includes('(')
      ? renderLiteral(literalText)
      : `CAST(${renderLiteral(literalText)} AS ${preciseType})`;
  // A literal's type is inferred from its text, so the text must have a time zone if and only if the type has one.
  if (zoneClause !== ' WITH TIME ZONE') {
    if (!textZone || isUtc(textZone)) return renderExactLiteral(localText);
    throw createOptionError(`${JSON.stringify(text)} is not a ${type}`, {
      hint: `if it has a time zone, give it the type "${base.toLowerCase()} with time zone"`,
    });
  }
  if (textZone) return renderExactLiteral(`${localText} ${textZone === 'Z' ? (date ? 'UTC' : '+00:00') : textZone}`);
  return parameters ? renderLiteral(localText) : `CAST(${renderLiteral(localText)} AS ${preciseType})`;
}

export function formatNumberForType(value: number, type: string): string {
  if (/^\s*(real|double)/i.test(type)) return Object.is(value, -0) ? '-0.0' : String(value);
  if (Math.abs(value) > Number.MAX_SAFE_INTEGER)
    throw createOptionError(`the number ${value} may have lost digits, so it cannot be a ${type}`, {
      hint: 'pass a bigint or a string',
    });
  return String(value);
}

/** Implements `sql.date` and `sql.timestamp`. For a date, the time of day in `value` is dropped. */
export function renderZonelessLiteral(value: unknown, type: 'date' | 'timestamp'): string {
  const text = typeof value === 'string' ? value : (toTimeValue(value)?.text ?? '');
  const { date, clock, zone } = parseTimeParts(text);
  if (!/^-?\d{4}/.test(date) || (zone && !isUtc(zone)))
    throw createOptionError(
      `sql.${type} requires a Date, or an ISO 8601 string in UTC or without a time zone, such as 2027-01-31T12:00:00`,
    );
  return renderTypedLiteral(type === 'date' ? date : `${date} ${clock || '00:00:00'}`, type);
}

/** Converts scientific notation to a plain decimal, such as `1.5e-3` to `0.0015`. */
export function expandExponent(text: string): string {
  const [, sign, integerPart, fraction = '', exponent] =
    /^\s*([-+]?)(?=\.?\d)(\d*)(?:\.(\d*))?e([-+]?\d+)\s*$/i.exec(text) ?? [];
  if (!exponent || Math.abs(Number(exponent)) > MAX_EXPONENT) return text;
  const pointIndex = integerPart.length + Number(exponent);
  const digits = '0'.repeat(Math.max(0, -pointIndex)) + (integerPart + fraction).padEnd(pointIndex, '0');
  const integerDigits = digits.slice(0, Math.max(0, pointIndex));
  const fractionDigits = digits.slice(Math.max(0, pointIndex));
  return `${sign}${integerDigits.replace(/^0+/, '') || '0'}${fractionDigits && `.${fractionDigits}`}`;
}
