// Converts strings and numbers on a tape to other types.
import type { Converter } from '../native/tape-layout.ts';
import { createZonelessDate } from '../sql/zoneless-dates.ts';
import { createJsonNullPlaceholder } from './json-nulls.ts';

export type ValueConverter = (value: never) => unknown;

function parseZonedDateTime(text: string): Temporal.ZonedDateTime {
  const [nanoseconds, zone] = text.split(' ');
  return new Temporal.ZonedDateTime(BigInt(nanoseconds), zone);
}

export const CONVERTERS: Record<Exclude<keyof typeof Converter, 'FirstParser'>, ValueConverter> = {
  Bigint: BigInt,
  Base64: (text: string) => Buffer.from(text, 'base64'),
  Unescape: (text: string) => JSON.parse(`"${text}"`),
  JsonNull: createJsonNullPlaceholder,
  Date: (milliseconds: number) => new Date(milliseconds),
  DateFromDate: (milliseconds: number) => createZonelessDate(milliseconds, 'date'),
  DateFromTimestamp: (milliseconds: number) => createZonelessDate(milliseconds, 'timestamp'),
  PlainDate: (text: string) => parseZonedDateTime(text).toPlainDate(),
  PlainTime: (text: string) => parseZonedDateTime(text).toPlainTime(),
  PlainDateTime: (text: string) => parseZonedDateTime(text).toPlainDateTime(),
  ZonedDateTime: parseZonedDateTime,
};
