// Validates the options of one statement, and merges them with the client's.
import type * as api from 'presto-stream-client';
import { createOptionError } from '../errors.ts';
import type { ExportSettings, NativeFormat, StatementSpec } from '../native/types.ts';
import { Sql } from '../sql/fragments.ts';
import { renderSql } from '../sql/render.ts';
import type { SourceMap } from '../sql/source-map.ts';
import { classifyStatement } from '../sql/statements.ts';
import {
  parseFunctionOption,
  parseEnumOption,
  parseIntegerOption,
  parseBooleanOption,
  parseStringListOption,
  MAX_TIMEOUT_MS,
  parseObjectOption,
  parseRecordOption,
  parseStringOption,
  createWrongTypeError,
} from '../validation.ts';
import { type Endpoint, assertSecureTransport } from './endpoint.ts';
import { validateOptionNames } from './names.ts';
import { resolveExecuteOutput, type Output, type RowOutput, resolveRowOutput } from './output.ts';
import { type SessionOverrides, parseSessionOverrides } from './session.ts';
import { TIMEOUTS } from './timeouts.ts';

const DEFAULT_MAX_RESULT_BYTES = 256 * 2 ** 20;
/** Up to this `maxRows`, spooling is off by default: the first segment takes longer than the pages of all rows. */
const MAX_DIRECT_ROWS = 100_000;

/** The client settings that a statement's options override. */
export interface ClientDefaults {
  client: Pick<api.Client, 'pollInterval' | 'objectMode' | 'jsonParser'>;
  endpoint: Endpoint;
  /** The client's options, with `url` expanded. */
  options: api.ClientOptions;
  /** The client's options that a statement may repeat. */
  explicitOptions: api.ClientOptions;
  shared: api.SharedOptions;
  /** The client's `statementTimeout`. */
  timeout?: number;
}

export interface Deadline {
  signal?: AbortSignal;
  timeout?: number;
}

/** The validated options from which a cursor runs a statement. */
export interface StatementPlan extends Deadline {
  spec: Omit<StatementSpec, 'session'>;
  session: SessionOverrides;
  isCommit: boolean;
  canChangeData: boolean;
  isReadOnly: boolean;
  sourceMap: SourceMap;
}

export interface QueryPlan extends StatementPlan {
  output: RowOutput;
  maxResultBytes: number;
  onProgress?: api.QueryOptions['onProgress'];
}

export interface ExecutePlan extends StatementPlan {
  output: Output;
  highWaterMark?: number;
  info: boolean;
}

/** Converts the short forms `(sql, params)` and `(sql, options)` to one options object. */
export function normalizeArguments<T extends api.StatementOptions>(
  query: T | string | api.Sql,
  paramsOrOptions: object | undefined,
): T {
  if (typeof query !== 'string' && !(query instanceof Sql)) {
    if (paramsOrOptions)
      throw createWrongTypeError('the second argument after an object of options', 'omitted', paramsOrOptions);
    return query as T;
  }
  if (paramsOrOptions && typeof paramsOrOptions !== 'object')
    throw createWrongTypeError('the second argument', 'an array of params or an object of options', paramsOrOptions);
  const options =
    !paramsOrOptions || Symbol.iterator in paramsOrOptions ? { params: paramsOrOptions } : paramsOrOptions;
  if ('query' in options)
    throw createOptionError('the SQL is given twice, as the first argument and as the query option', {
      option: 'query',
    });
  return { ...options, query } as T;
}

export function planQuery(options: api.QueryOptions, defaults: ClientDefaults): QueryPlan {
  const shared = mergeSharedOptions(options, defaults);
  validateOptionNames('query()', options, defaults.explicitOptions);
  const [output, format] = resolveRowOutput(options, shared, 'typed');
  const maxResultBytes = shared.maxResultBytes ?? DEFAULT_MAX_RESULT_BYTES;
  const onProgress = options.onProgress && parseFunctionOption('onProgress', options.onProgress);
  return { ...planStatement(options, shared, defaults, format), output, maxResultBytes, onProgress };
}

export function planExecute(options: api.ExecuteOptions, defaults: ClientDefaults): ExecutePlan {
  const shared = mergeSharedOptions(options, defaults);
  validateOptionNames('execute()', options, defaults.explicitOptions);
  const [output, format] = resolveExecuteOutput(options, shared, defaults.client);
  const highWaterMark = parseIntegerOption('highWaterMark', options.highWaterMark) || undefined;
  const info = parseBooleanOption('info', options.info) ?? false;
  const plan = planStatement(options, shared, defaults, format);
  return { ...plan, spec: { ...plan.spec, isStream: true, canDiscardRows: false }, output, highWaterMark, info };
}

/** Returns the client's shared options, overridden by those of the statement. */
export function mergeSharedOptions(options: api.SharedOptions, defaults: ClientDefaults): api.SharedOptions {
  if (!parseObjectOption('the options', options))
    throw createWrongTypeError('the options', 'an object with a query', options);
  const statementOptions = parseSharedOptions(options, defaults.endpoint);
  return {
    ...defaults.shared,
    ...statementOptions,
    readOnly: defaults.shared.readOnly || statementOptions.readOnly,
    ...(statementOptions.parsers && { parsers: { ...defaults.shared.parsers, ...statementOptions.parsers } }),
  };
}

/** Validates the options that a statement may override, and returns those that are defined. */
export function parseSharedOptions(options: api.SharedOptions, endpoint: Endpoint): api.SharedOptions {
  const validated: api.SharedOptions = {
    values: parseEnumOption('values', options.values, ['wire', 'typed', 'json']),
    bigint: parseEnumOption('bigint', options.bigint, ['auto', 'bigint', 'number', 'string']),
    dates: parseEnumOption('dates', options.dates, ['text', 'date', 'temporal']),
    parsers: parseParsersOption(options.parsers),
    clientTags: parseStringListOption('clientTags', options.clientTags),
    clientInfo: parseClientInfoOption(options.clientInfo),
    traceToken: parseStringOption('traceToken', options.traceToken),
    extraCredentials: parseRecordOption('extraCredentials', options.extraCredentials),
    compression: parseEnumOption('compression', options.compression, ['auto', true, false]),
    pipelining: parseEnumOption('pipelining', options.pipelining, ['auto', true, false]),
    spooling: parseBooleanOption('spooling', options.spooling),
    binaryResults: parseBooleanOption('binaryResults', options.binaryResults),
    readOnly: parseBooleanOption('readOnly', options.readOnly),
    maxResultBytes: parseIntegerOption('maxResultBytes', options.maxResultBytes) || undefined,
  };
  if (validated.clientTags?.some((tag) => tag.includes(',')))
    throw createOptionError(`clientTags entries cannot contain a comma, got ${JSON.stringify(validated.clientTags)}`, {
      option: 'clientTags',
    });
  if (Object.keys(validated.extraCredentials ?? {}).length) assertSecureTransport(endpoint.cleartextTarget);
  return Object.fromEntries(Object.entries(validated).filter(([, value]) => value !== undefined));
}

/** If `clientInfo` is JSON, escapes the characters that an HTTP header cannot contain. */
function parseClientInfoOption(value: unknown): string | undefined {
  const info = parseStringOption('clientInfo', value);
  if (!info || !/[^ -~\xa0-\xff]/.test(info)) return info;
  try {
    JSON.parse(info);
  } catch {
    return info;
  }
  const escapeCodeUnit = (codeUnit: string): string => `\\u${codeUnit.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return info.replace(/[\t\r\n]/g, ' ').replace(/[^ -~]/g, escapeCodeUnit);
}

function parseParsersOption(parsers: api.ValueOptions['parsers']): api.ValueOptions['parsers'] {
  if (!parseObjectOption('parsers', parsers)) return undefined;
  const entries = Object.entries(parsers!).map(([type, parser]) => {
    if (type.includes('('))
      throw createOptionError(`parsers keys must be base types without parameters, got ${JSON.stringify(type)}`, {
        option: 'parsers',
      });
    return [type.trim().toLowerCase(), parseFunctionOption(`parsers.${type}`, parser)];
  });
  return Object.fromEntries(entries);
}

export function planStatement(
  options: api.StatementOptions,
  shared: api.SharedOptions,
  defaults: ClientDefaults,
  format: NativeFormat,
  exportSettings?: ExportSettings,
): StatementPlan {
  const { sql, sourceMap } = renderSql(options.query, options.params);
  const { isWrite, isCommit, canChangeData } = classifyStatement(sql);
  const { commitMs, firstSegmentMs, probeMs, zoneRestartMs, zoneFailureMs, autoPipeliningMs } = TIMEOUTS;
  const maxRows = parseIntegerOption('maxRows', options.maxRows);
  // Other clients read 0 as no limit.
  if (maxRows === 0) throw createOptionError('maxRows must be at least 1, got 0', { option: 'maxRows' });
  return {
    isCommit,
    canChangeData,
    isReadOnly: Boolean(shared.readOnly),
    sourceMap,
    spec: {
      sql,
      isWrite,
      isStream: false,
      canDiscardRows: true,
      format,
      export: exportSettings,
      maxRows,
      pollIntervalMs: parsePollIntervalOption(defaults.client.pollInterval),
      compression: shared.compression === 'auto' ? undefined : shared.compression,
      pipelining: shared.pipelining === 'auto' ? undefined : shared.pipelining,
      spooling: shared.spooling ?? (maxRows && maxRows <= MAX_DIRECT_ROWS ? false : undefined),
      binaryResults: shared.binaryResults ?? true,
      clientTags: shared.clientTags?.join(',') || undefined,
      clientInfo: shared.clientInfo,
      traceToken: shared.traceToken,
      extraCredentials: shared.extraCredentials ?? {},
      timeouts: { commitMs, firstSegmentMs, probeMs, zoneRestartMs, zoneFailureMs, autoPipeliningMs },
    },
    session: parseSessionOverrides(options),
    ...parseDeadline(options, defaults),
  };
}

export function parseDeadline({ signal, timeout }: Deadline, defaults: ClientDefaults): Deadline {
  if (signal && typeof signal.addEventListener !== 'function')
    throw createWrongTypeError('signal', 'an AbortSignal', signal);
  return {
    signal: signal || undefined,
    timeout: parseIntegerOption('timeout', timeout, MAX_TIMEOUT_MS) ?? defaults.timeout,
  };
}

export function parsePollIntervalOption(value: unknown): number {
  return parseIntegerOption('pollInterval', value, MAX_TIMEOUT_MS) || 3000;
}
