// Validates the options of `load`.
import type * as api from 'presto-stream-client';
import { createOptionError } from '../errors.ts';
import { formatDestinationUrl } from '../export/destination.ts';
import { parseColumnNamesOption, planWrite, type WritePlan } from '../insert/options.ts';
import { parseNameOption } from '../options/identifier.ts';
import type { ColumnSpec, CsvReadOptions } from '../native/types.ts';
import { validateOptionNames } from '../options/names.ts';
import type { ClientDefaults } from '../options/statement.ts';
import type { SqlIdentifier } from '../sql/fragments.ts';
import {
  assertKnownOptions,
  createWrongTypeError,
  parseBooleanOption,
  parseEnumOption,
  parseFunctionOption,
  parseObjectOption,
  parseStringOption,
} from '../validation.ts';
import { parseCsvOptions } from './csv-options.ts';

export interface LoadPlan extends WritePlan {
  from: api.LoadOptions['from'];
  format?: api.LoadFormat;
  /** Undefined if the option is not set. */
  csv?: CsvReadOptions;
  mode: api.LoadMode;
  key: string[];
  allowEmptySource: boolean;
  create?: CreatePlan;
  staging: StagingPlan;
  onProgress?: api.LoadOptions['onProgress'];
}

interface CreatePlan {
  columns: ColumnSpec[];
  properties: Record<string, unknown>;
}

interface StagingPlan {
  schema?: SqlIdentifier;
  location?: string;
  storage?: object;
}

export function planLoad(options: api.LoadOptions, defaults: ClientDefaults): LoadPlan {
  if (!parseObjectOption('the options', options))
    throw createWrongTypeError('the options', 'an object with table and from', options);
  validateOptionNames('load()', options, defaults.explicitOptions);
  const mode = parseEnumOption('mode', options.mode, ['append', 'upsert', 'replace']) ?? 'append';
  // An empty key must not become a replacement of all rows.
  const key = parseColumnNamesOption('key', options.key === undefined ? undefined : [options.key].flat()) ?? [];
  if (mode === 'upsert' && !key.length)
    throw createOptionError("key is required for mode: 'upsert'", { option: 'key' });
  if (mode === 'append' && key.length)
    throw createOptionError("key requires mode: 'upsert' or 'replace'", { option: 'key' });
  return {
    ...planWrite(options, defaults),
    from: options.from,
    format: parseEnumOption('format', options.format, ['csv', 'jsonl', 'parquet', 'arrow']),
    csv: parseObjectOption('csv', options.csv) && parseCsvOptions(options.csv!),
    mode,
    key,
    allowEmptySource: parseBooleanOption('allowEmptySource', options.allowEmptySource) ?? false,
    create: parseCreateOption(options.create),
    staging: parseStagingOption(parseObjectOption('staging', options.staging) ?? {}),
    onProgress: options.onProgress && parseFunctionOption('onProgress', options.onProgress),
  };
}

function parseCreateOption(value: api.LoadOptions['create']): CreatePlan | undefined {
  if (!value) return undefined;
  const create = value === true ? {} : parseObjectOption('create', value)!;
  assertKnownOptions('create', create, ['columns', 'properties']);
  return {
    columns: parseColumnTypesOption(create.columns),
    properties: parseObjectOption('create.properties', create.properties) ?? {},
  };
}

function parseColumnTypesOption(value: api.CreateOptions['columns']): ColumnSpec[] {
  const entries: unknown[][] = Array.isArray(value)
    ? value.map((column) => [column?.name, column?.type])
    : Object.entries(parseObjectOption('create.columns', value) ?? {});
  return entries.map(([name, type]) => {
    if (!name || typeof name !== 'string' || !type || typeof type !== 'string')
      throw createWrongTypeError('create.columns', 'an object of types by name, or an array of { name, type }', value);
    assertTypeSyntax(type);
    // The defaults would be no fraction and one character.
    if (/(^|[(,\s])(decimal|char)\s*([,)]|$)/i.test(type))
      throw createOptionError(`create.columns needs a precision or a length in ${JSON.stringify(type)}`, {
        option: 'create.columns',
      });
    return { name, type };
  });
}

/** A type becomes part of a statement, so it must not contain any other SQL. */
function assertTypeSyntax(type: string): void {
  let outerText = type.replace(/"(?:[^"]|"")*"/g, 'name');
  let previousText = '';
  while (outerText !== previousText) {
    previousText = outerText;
    outerText = outerText.replace(/\([\w\s,]*\)/g, '');
  }
  if (!/^[\w\s]+$/.test(outerText))
    throw createOptionError(`create.columns has ${JSON.stringify(type)}, which is not a type`, {
      option: 'create.columns',
    });
}

function parseStagingOption(staging: NonNullable<api.LoadOptions['staging']>): StagingPlan {
  assertKnownOptions('staging', staging, ['schema', 'location', 'storage']);
  const location = parseStringOption(
    'staging.location',
    staging.location instanceof URL ? formatDestinationUrl(staging.location) : staging.location,
  );
  const storage = parseObjectOption('staging.storage', staging.storage);
  if (storage && !location)
    throw createOptionError('staging.storage requires staging.location', { option: 'staging.storage' });
  const schema = staging.schema ? parseNameOption('staging.schema', staging.schema, ['catalog', 'schema']) : undefined;
  return { schema, location: location?.trim(), storage };
}
