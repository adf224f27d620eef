// Validates the `csv` option of `load`.
import type * as api from 'presto-stream-client';
import { createOptionError } from '../errors.ts';
import type { CsvReadOptions, DateFormat } from '../native/types.ts';
import { parseDelimiterOption } from '../options/format.ts';
import { assertKnownOptions, parseBooleanOption, parseEnumOption, parseStringOption } from '../validation.ts';

const OPTION_NAMES = [
  'delimiter',
  'header',
  'null',
  'encoding',
  'dateFormat',
  'decimalSeparator',
  'emptyRows',
  'formulas',
];
/** A field of a date pattern, such as `DD` or `%d`, and the separator after it. */
const DATE_FIELD = /%?(d+|m+|y+|b)[-/., ]*/giy;

/** `delimiters` is empty unless the option is set. */
export function parseCsvOptions(csv: api.CsvLoadOptions): CsvReadOptions {
  assertKnownOptions('csv', csv, OPTION_NAMES);
  const delimiter = parseDelimiterOption(csv.delimiter);
  return {
    delimiters: delimiter ? [delimiter] : [],
    header: parseBooleanOption('csv.header', csv.header),
    null: parseStringOption('csv.null', csv.null),
    encoding: parseStringOption('csv.encoding', csv.encoding),
    dateFormat: parseDateFormatOption(csv.dateFormat),
    decimalSeparator: parseEnumOption('csv.decimalSeparator', csv.decimalSeparator, ['.', ',']),
    emptyRows: parseEnumOption('csv.emptyRows', csv.emptyRows, ['skip', 'null']),
    formulas: parseEnumOption('csv.formulas', csv.formulas, ['unescape', 'keep']),
  };
}

/** Only the order of the fields and the length of the year matter. A time may follow them. */
function parseDateFormatOption(value: unknown): DateFormat | undefined {
  const pattern = parseStringOption('csv.dateFormat', value)?.trim();
  if (!pattern) return undefined;
  const fields = [...pattern.matchAll(DATE_FIELD)].slice(0, 3).map(([, field]) => field.toLowerCase());
  const order = fields.map((field) => field[0].replace('b', 'm')).join('');
  if (order !== 'dmy' && order !== 'mdy' && order !== 'ymd') {
    throw createOptionError(
      `csv.dateFormat must be a pattern such as DD/MM/YYYY, MM/DD/YY or YYYYMMDD, got ${JSON.stringify(pattern)}`,
      { option: 'csv.dateFormat' },
    );
  }
  return {
    order,
    hasShortYear: fields.includes('yy') || pattern.includes('%y'),
    isCompact: /^[%dmy]{6}/i.test(pattern),
  };
}
