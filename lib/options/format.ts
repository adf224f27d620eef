// Validates the `format` option and the options of each format.
import type { BigintMode, FormatOptions } from 'presto-stream-client';
import { createOptionError } from '../errors.ts';
import type { NativeFormat } from '../native/types.ts';
import {
  parseEnumOption,
  parseBooleanOption,
  parseObjectOption,
  assertKnownOptions,
  parseStringOption,
} from '../validation.ts';

export const FORMATS = ['csv', 'excel', 'hive', 'jsonl', 'arrow', 'parquet'] as const;
export type Format = (typeof FORMATS)[number];

export function isColumnar(format: Format | undefined): boolean {
  return format === 'arrow' || format === 'parquet';
}

export function parseNativeFormat(
  format: Format | undefined,
  options: FormatOptions,
  bigint?: BigintMode,
): NativeFormat {
  const isCsv = format === 'csv' || format === 'excel';
  if (options.csv && !isCsv) throw createOptionError("csv requires format: 'csv' or 'excel'", { option: 'csv' });
  if (options.hive && format !== 'hive') throw createOptionError("hive requires format: 'hive'", { option: 'hive' });
  if (isCsv) return parseCsvFormat(parseObjectOption('csv', options.csv) ?? {}, format === 'excel');
  if (format === 'hive') return parseHiveFormat(parseObjectOption('hive', options.hive) ?? {});
  if (format === 'jsonl') return { format, bigint };
  return { format: format ?? 'classic' };
}

function parseCsvFormat(csv: NonNullable<FormatOptions['csv']>, spreadsheet: boolean): NativeFormat {
  assertKnownOptions('csv', csv, ['delimiter', 'header', 'null', 'quote', 'newline']);
  const delimiter = parseDelimiterOption(csv.delimiter) ?? ',';
  const nullMarker = parseStringOption('csv.null', csv.null) ?? '';
  if (nullMarker.includes(delimiter) || /["\r\n]/.test(nullMarker)) {
    throw createOptionError(
      `csv.null cannot contain the delimiter, a quote or a line break, got ${JSON.stringify(nullMarker)}`,
      {
        option: 'csv.null',
      },
    );
  }
  return {
    format: 'csv',
    options: {
      delimiter,
      header: parseBooleanOption('csv.header', csv.header) ?? true,
      null: nullMarker,
      quoteText: parseEnumOption('csv.quote', csv.quote, ['text', 'needed']) !== 'needed',
      newline: parseEnumOption('csv.newline', csv.newline, ['\n', '\r\n']) ?? (spreadsheet ? '\r\n' : '\n'),
      spreadsheet,
    },
  };
}

export function parseDelimiterOption(value: unknown): string | undefined {
  const delimiter = parseStringOption('csv.delimiter', value);
  if (delimiter && (!isSingleAsciiCharacter(delimiter) || /[a-z\d"\r\n.+-]/i.test(delimiter))) {
    throw createOptionError(
      `csv.delimiter must be one ASCII character that cannot be part of a number or a word, got ${JSON.stringify(delimiter)}`,
      { option: 'csv.delimiter' },
    );
  }
  return delimiter;
}

function parseHiveFormat(hive: NonNullable<FormatOptions['hive']>): NativeFormat {
  assertKnownOptions('hive', hive, ['escape']);
  const escape = hive.escape === true ? '\\' : parseStringOption('hive.escape', hive.escape);
  if (escape && (!isSingleAsciiCharacter(escape) || !/[!-~]/.test(escape) || /[a-z\d.:+/=-]/i.test(escape))) {
    throw createOptionError(
      `hive.escape must be true (a backslash) or one punctuation character that cannot be part of a number or a date, got ${JSON.stringify(escape)}`,
      { option: 'hive.escape' },
    );
  }
  return { format: 'hive', escape };
}

function isSingleAsciiCharacter(character: string): boolean {
  return character.length === 1 && character < '\x80';
}
