// Validates the options of `insert`, and those that it shares with `load`.
import type * as api from 'presto-stream-client';
import {
  parseFunctionOption,
  parseEnumOption,
  formatValue,
  parseIntegerOption,
  parseStringListOption,
  parseObjectOption,
  createWrongTypeError,
} from '../validation.ts';
import { createOptionError } from '../errors.ts';
import { parseNameOption } from '../options/identifier.ts';
import { type JobPlan, planJob } from '../job/options.ts';
import { validateOptionNames } from '../options/names.ts';
import { type ClientDefaults, mergeSharedOptions } from '../options/statement.ts';
import type { SqlIdentifier } from '../sql/fragments.ts';
import { createReadOnlyError } from '../sql/read-only.ts';
import { isSource } from './source-iterator.ts';

export interface WritePlan extends JobPlan {
  table: SqlIdentifier;
  columns?: string[];
  json?: api.InsertOptions['json'];
  binary?: api.InsertOptions['binary'];
}

export interface InsertPlan extends WritePlan {
  rows: api.InsertOptions['rows'];
  batchSize?: number;
  onProgress?: api.InsertOptions['onProgress'];
}

export function planInsert(options: api.InsertOptions, defaults: ClientDefaults): InsertPlan {
  if (!parseObjectOption('the options', options))
    throw createWrongTypeError('the options', 'an object with table and rows', options);
  validateOptionNames('insert()', options, defaults.explicitOptions);
  const { rows, onProgress } = options;
  if (!isSource(rows)) throw createWrongTypeError('rows', 'an array, an iterable or a stream', rows);
  const batchSize = parseIntegerOption('batchSize', options.batchSize);
  if (batchSize === 0) throw createOptionError('batchSize must be at least 1, got 0', { option: 'batchSize' });
  return {
    ...planWrite(options, defaults),
    rows,
    batchSize,
    onProgress: onProgress && parseFunctionOption('onProgress', onProgress),
  };
}

export function planWrite(options: api.WriteOptions, defaults: ClientDefaults): WritePlan {
  if (mergeSharedOptions(options, defaults).readOnly) throw createReadOnlyError('insert() or load()');
  return {
    table: parseNameOption('table', options.table, ['catalog', 'schema', 'table']),
    columns: parseColumnNamesOption('columns', options.columns),
    json: parseEnumOption('json', options.json, ['text', 'value']),
    binary: parseEnumOption('binary', options.binary, ['base64', 'utf8', 'hex']),
    ...planJob(options, defaults),
  };
}

export function parseColumnNamesOption(option: string, value: readonly string[] | undefined): string[] | undefined {
  const names = parseStringListOption(option, value);
  if (names && (!names.length || names.length < value!.length)) {
    const formattedNames = value!.map(formatValue).join(', ');
    throw createOptionError(`${option} must be one or more non-empty names, got [${formattedNames}]`, { option });
  }
  return names;
}
