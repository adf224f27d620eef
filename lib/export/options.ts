// Validates the options of `export`, and applies their defaults.
import type * as api from 'presto-stream-client';
import { createOptionError } from '../errors.ts';
import {
  parseFunctionOption,
  parseEnumOption,
  parseIntegerOption,
  parseBooleanOption,
  parseStringListOption,
  parseObjectOption,
  createWrongTypeError,
} from '../validation.ts';
import type { ExportSettings } from '../native/types.ts';
import { type Format, FORMATS, parseNativeFormat } from '../options/format.ts';
import { validateOptionNames } from '../options/names.ts';
import { type ClientDefaults, mergeSharedOptions, type StatementPlan, planStatement } from '../options/statement.ts';
import { ExportDestination } from './destination.ts';

const DEFAULT_FILE_SIZE = 1_900_000_000;
const FORMATS_BY_EXTENSION = new Map<string | undefined, Format>([
  ['csv', 'csv'],
  ['tsv', 'csv'],
  ['arrow', 'arrow'],
  ['feather', 'arrow'],
  ['arrows', 'arrow'],
  ['parquet', 'parquet'],
]);
/** The default format, JSON Lines, would look like a corrupt file to the programs that open these extensions. */
const UNSUPPORTED_EXTENSIONS =
  /^(xls[xmb]?|ods|orc|avro|ipc|pq|parq|xml|html?|pdf|db|sqlite3?|duckdb|zip|gzip|zstd?|bz2|xz|lz4|lzma|lzo|snappy|br|7z|rar|tar|tgz)$/;
export const CONTENT_TYPES: Record<Format | 'arrowFile', string> = {
  csv: 'text/csv',
  excel: 'text/csv',
  hive: 'text/plain',
  jsonl: 'application/json',
  arrow: 'application/vnd.apache.arrow.stream',
  arrowFile: 'application/vnd.apache.arrow.file',
  parquet: 'application/vnd.apache.parquet',
};

export interface ExportPlan extends StatementPlan {
  to: ExportDestination;
  schemaFile?: ExportDestination;
  /** The `bigquerySchema` option as JSON text. */
  schemaText?: string;
  contentType: string;
  /** If undefined, a single file is replaced and numbered files are not. */
  overwrite?: boolean | 'partitions';
  writeOnEmpty: boolean;
  onProgress?: api.ExportOptions['onProgress'];
  partitionBy: string[];
}

export function planExport(options: api.ExportOptions, defaults: ClientDefaults): ExportPlan {
  if (!parseObjectOption('the options', options))
    throw createWrongTypeError('the options', 'an object with query and to', options);
  validateOptionNames('export()', options, defaults.explicitOptions);
  const storage = parseObjectOption('storage', options.storage);
  const to = new ExportDestination('to', options.to, storage);
  const [, extension, gzipSuffix] = /(?:\.([a-z\d]+?))??(\.gz)?$/.exec(to.pattern.toLowerCase())!;
  const format = parseEnumOption('format', options.format, FORMATS) ?? inferFormat(extension);
  const gzip = parseBooleanOption('gzip', options.gzip) ?? Boolean(gzipSuffix);
  const isTabDelimited = extension === 'tsv' && format === 'csv' && !options.csv?.delimiter;

  const maxFileSize = parseIntegerOption('maxFileSize', options.maxFileSize);
  const partitionBy = parseStringListOption('partitionBy', options.partitionBy && [options.partitionBy].flat()) ?? [];
  if (!to.isNumbered && (maxFileSize || partitionBy.length)) {
    throw createOptionError(
      `${maxFileSize ? 'maxFileSize' : 'partitionBy'} makes several files, so the file name must contain {} for the file number, got ${JSON.stringify(to.pattern)}`,
      { option: maxFileSize ? 'maxFileSize' : 'partitionBy' },
    );
  }
  const schemaFile = options.schemaFile ? new ExportDestination('schemaFile', options.schemaFile, storage) : undefined;
  if (schemaFile) validateSchemaFile(schemaFile, format);
  if (storage && !to.isInCloud && !schemaFile?.isInCloud)
    throw createOptionError('storage requires a gs:// or s3:// URL in to or schemaFile', { option: 'storage' });
  const overwrite = parseOverwriteOption(options.overwrite, partitionBy);
  // An empty result's file is in the NULL partition, which it must not replace.
  const writeOnEmpty = (parseBooleanOption('writeOnEmpty', options.writeOnEmpty) ?? true) && overwrite !== 'partitions';
  const settings: ExportSettings = {
    gzip,
    maxFileSize: to.isNumbered ? maxFileSize || DEFAULT_FILE_SIZE : undefined,
    partitionBy,
    writeOnEmpty,
    bigquery: Boolean(schemaFile),
  };
  const shared = mergeSharedOptions(options, defaults);
  if (options.bigint && (format !== 'jsonl' || schemaFile))
    throw createOptionError("bigint requires format: 'jsonl' and no schemaFile", { option: 'bigint' });
  const nativeFormat = parseNativeFormat(
    format,
    isTabDelimited ? { ...options, csv: { ...options.csv, delimiter: '\t' } } : options,
    // The client's option is for rows, and must not change the types in files.
    options.bigint ? shared.bigint : undefined,
  );
  const isArrowFile = format === 'arrow' && (extension === 'arrow' || extension === 'feather');
  const plan = planStatement(options, shared, defaults, isArrowFile ? { format: 'arrowFile' } : nativeFormat, settings);
  return {
    ...plan,
    spec: { ...plan.spec, canDiscardRows: to.isStaged },
    to,
    schemaFile,
    schemaText: parseBigquerySchemaOption(options.bigquerySchema, schemaFile),
    contentType: gzip ? 'application/gzip' : CONTENT_TYPES[isArrowFile ? 'arrowFile' : format],
    overwrite,
    writeOnEmpty,
    onProgress: options.onProgress && parseFunctionOption('onProgress', options.onProgress),
    partitionBy,
  };
}

function inferFormat(extension: string | undefined): Format {
  if (extension && UNSUPPORTED_EXTENSIONS.test(extension)) {
    throw createOptionError(`export cannot write .${extension} files`, {
      option: 'format',
      hint: `end the name in .csv, .tsv, .jsonl, .arrow or .parquet, with .gz for gzip, or set format to one of ${FORMATS.join(', ')}`,
    });
  }
  return FORMATS_BY_EXTENSION.get(extension) ?? 'jsonl';
}

function parseOverwriteOption(value: unknown, partitionBy: string[]): ExportPlan['overwrite'] {
  if (typeof value !== 'string') return parseBooleanOption('overwrite', value);
  const overwrite = parseEnumOption('overwrite', value, [true, false, 'partitions']);
  if (overwrite && !partitionBy.length)
    throw createOptionError("overwrite: 'partitions' requires partitionBy", { option: 'overwrite' });
  return overwrite;
}

function validateSchemaFile(schemaFile: ExportDestination, format: Format): void {
  if (!['csv', 'jsonl', 'parquet'].includes(format)) {
    throw createOptionError(
      `schemaFile requires a format that BigQuery loads ('csv', 'jsonl' or 'parquet'), got '${format}'`,
      { option: 'schemaFile' },
    );
  }
  if (schemaFile.isNumbered)
    throw createOptionError(`schemaFile cannot contain {}, got ${JSON.stringify(schemaFile.pattern)}`, {
      option: 'schemaFile',
    });
}

function parseBigquerySchemaOption(
  schema: api.ExportOptions['bigquerySchema'],
  schemaFile?: ExportDestination,
): string | undefined {
  if (!schema) return undefined;
  if (!schemaFile) throw createOptionError('bigquerySchema requires schemaFile', { option: 'bigquerySchema' });
  if (typeof schema !== 'string' && !Array.isArray(schema))
    throw createWrongTypeError('bigquerySchema', 'an array of fields, or its JSON', schema);
  return typeof schema === 'string' ? schema : JSON.stringify(schema);
}
