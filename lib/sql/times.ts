// Converts dates and times between JavaScript's formats and the engines'.
import { types } from 'node:util';
import { createOptionError } from '../errors.ts';

/** The engines store an instant in 52 bits, and in PrestoDB a larger value overflows. */
const MAX_INSTANT_MS = 2 ** 51 - 1;
const DAY_MS = 86_400_000;
const TIME_PATTERN = /^(?:([-+]?\d+)(-\d\d?-\d\d?))?[T ]?(\d\d?:\d\d(?::\d\d(?:\.(\d+))?)?)? ?(.*)$/s;
const UTC_ZONE = /^(Z|UTC|[-+]00(:?00)?)$/;

/** A missing part is the empty string. */
export interface TimeParts {
  /** In the engines' format: no plus sign, and the year zero-padded to no more than four digits. */
  date: string;
  clock: string;
  /** The digits of the fractional seconds. */
  fraction: string;
  /** The text after `clock`. */
  zone: string;
}

/** A `Date` or `Temporal` value as the text of an SQL type. `displayZone` changes its display, but not its instant. */
export interface TimeValue {
  type: string;
  text: string;
  displayZone?: string;
}

export function parseTimeParts(text: string): TimeParts {
  const [, year, monthAndDay, clock = '', fraction = '', zone] = TIME_PATTERN.exec(text.trim())!;
  return { date: year ? year.replace(/^\+?(-?)0*(?=\d{4})/, '$1') + monthAndDay : '', clock, fraction, zone };
}

export function isUtc(zone: string): boolean {
  return UTC_ZONE.test(zone);
}

export function parseDateFields(date: string): number[] {
  return date.split(/(?<=\d)-/).map(Number);
}

export function assertTimeInRange({ date, clock, zone }: TimeParts): void {
  if (!date) return;
  const [year, month, day] = parseDateFields(date);
  const [hours, minutes = 0, seconds = 0] = clock.split(':').map(Number);
  const millis = Date.UTC(year, month - 1, day, hours, minutes) + Math.round(seconds * 1000);
  // Any other zone moves the instant by less than a day. Past the range of a Date, `millis` is NaN.
  if (!(Math.abs(millis) + (isUtc(zone) ? 0 : DAY_MS) <= MAX_INSTANT_MS))
    throw createOptionError(`the date ${date} is out of range: the engines support 71,000 years before and after 1970`);
}

/**
 * Returns undefined for other values. `Temporal` values are identified by tag, because they may come from another
 * realm.
 */
export function toTimeValue(value: unknown): TimeValue | undefined {
  if (typeof value !== 'object' || !value) return undefined;
  const zonedType = 'timestamp with time zone';
  if (types.isDate(value)) {
    if (Number.isNaN(value.getTime())) throw createOptionError('the Date is invalid');
    return { type: zonedType, text: value.toISOString() };
  }
  switch (Reflect.get(value, Symbol.toStringTag)) {
    case 'Temporal.PlainDate':
      return { type: 'date', text: String((value as Temporal.PlainDate).withCalendar('iso8601')) };
    case 'Temporal.PlainTime':
      return { type: 'time', text: String(value) };
    case 'Temporal.PlainDateTime':
      return { type: 'timestamp', text: String((value as Temporal.PlainDateTime).withCalendar('iso8601')) };
    case 'Temporal.Instant':
      return { type: zonedType, text: String(value) };
    case 'Temporal.ZonedDateTime': {
      // Use the instant: the local time could be ambiguous, or denote another instant under the server's zone rules.
      const zonedDateTime = value as Temporal.ZonedDateTime;
      return { type: zonedType, text: String(zonedDateTime.toInstant()), displayZone: zonedDateTime.timeZoneId };
    }
    case 'Temporal.Duration':
      return toInterval(value as Temporal.Duration);
    default:
      return undefined;
  }
}

function toInterval(duration: Temporal.Duration): TimeValue {
  const sumUnits = (units: Temporal.DurationLikeObject): bigint => {
    let total = 0n;
    for (const [unit, unitSize] of Object.entries(units))
      total += BigInt(Math.abs(Reflect.get(duration, unit))) * BigInt(unitSize);
    return total;
  };
  const months = sumUnits({ years: 12, months: 1 });
  const nanos = sumUnits({
    weeks: 6048e11,
    days: 864e11,
    hours: 36e11,
    minutes: 6e10,
    seconds: 1e9,
    milliseconds: 1e6,
    microseconds: 1e3,
    nanoseconds: 1,
  });
  if ((months && nanos) || nanos % 1_000_000n)
    throw createOptionError(
      `the Duration ${duration} cannot be an interval, which has either only months or only whole milliseconds`,
    );
  const sign = duration.sign < 0 ? '-' : '';
  if (months) return { type: 'interval year to month', text: `${sign}${months / 12n}-${months % 12n}` };
  const millis = nanos / 1_000_000n;
  const clock = new Date(Number(millis % 86_400_000n)).toISOString().slice(11, -1);
  return { type: 'interval day to second', text: `${sign}${millis / 86_400_000n} ${clock}` };
}
