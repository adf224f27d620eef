// Resolves the options that select a statement's output: rows, or a text or binary format.
import type * as api from 'presto-stream-client';
import { parseFunctionOption, parseEnumOption, parseBooleanOption, isEmpty } from '../validation.ts';
import { createOptionError } from '../errors.ts';
import type { NativeFormat } from '../native/types.ts';
import { type Format, FORMATS, isColumnar, parseNativeFormat } from './format.ts';
import { VALUE_OPTIONS } from './names.ts';

export type RowOutput = {
  emits: 'objects' | 'arrays';
  typed: boolean;
  parsers: Record<string, api.Parser>;
  jsonParser?: api.JsonParser;
};
export type TextOutput = { emits: 'text' | 'bytes'; format?: Format; jsonParser?: api.JsonParser };
/** Specifies how JavaScript converts the chunks. */
export type Output = RowOutput | TextOutput;

const DEFAULT_BIGINT_MODES = { wire: 'auto', typed: 'number', json: 'string' } as const;

export function parseJsonParserOption(parser: api.JsonParser | undefined): api.JsonParser {
  // json-bigint's export is a function that also has `parse`.
  if (parser) parseFunctionOption('jsonParser.parse', parser.parse);
  return parser || JSON;
}

export function resolveRowOutput(
  options: api.RowOptions,
  shared: api.SharedOptions,
  defaultValues: 'wire' | 'typed',
): [RowOutput, NativeFormat] {
  const emits = parseEnumOption('rowMode', options.rowMode, ['object', 'array']) === 'array' ? 'arrays' : 'objects';
  const convertsDates = Boolean(options.dates) && options.dates !== 'text';
  if (convertsDates && options.values && options.values !== 'typed')
    throw createOptionError(`dates: '${options.dates}' requires values: 'typed'`, { option: 'dates' });
  const values = convertsDates ? 'typed' : (shared.values ?? defaultValues);
  const typed = values !== 'wire';
  const isJsonSafe = values === 'json';
  const dates = (values === 'typed' && shared.dates) || 'text';
  const { bigint = DEFAULT_BIGINT_MODES[values], parsers = {} } = shared;
  if (isJsonSafe && bigint === 'bigint')
    throw createOptionError("bigint: 'bigint' cannot be combined with values: 'json'", {
      option: 'bigint',
      hint: "set bigint to 'string'",
    });
  return [
    { emits, typed, parsers },
    { format: 'rows', options: { typed, isJsonSafe, bigint, dates, parsers: Object.keys(parsers) } },
  ];
}

export function resolveExecuteOutput(
  options: api.ExecuteOptions,
  shared: api.SharedOptions,
  client: Pick<api.Client, 'objectMode' | 'jsonParser'>,
): [Output, NativeFormat] {
  const format = parseEnumOption('format', options.format, FORMATS);
  const textFormat = parseNativeFormat(format, options, shared.bigint);
  parseEnumOption('encoding', options.encoding, ['utf8', 'utf-8', null]);
  if (options.encoding && isColumnar(format))
    throw createOptionError(`encoding cannot be set for the binary format '${format}'`, { option: 'encoding' });
  const emitsBytes = options.encoding === null || isColumnar(format);
  const requestedObjectMode =
    parseBooleanOption('objectMode', options.objectMode) ?? (options.rowMode ? true : undefined);
  if (options.rowMode && !requestedObjectMode)
    throw createOptionError('rowMode cannot be combined with objectMode: false', { option: 'rowMode' });
  if (requestedObjectMode && (format || emitsBytes))
    throw createOptionError(`${format ? 'format' : 'encoding'} cannot be combined with objectMode or rowMode`, {
      option: format ? 'format' : 'encoding',
    });
  const objectMode = requestedObjectMode ?? (!format && !emitsBytes && Boolean(client.objectMode));
  const isInapplicable = (name: (typeof VALUE_OPTIONS)[number]): boolean =>
    !objectMode && !isEmpty(options[name]) && !(name === 'bigint' && format === 'jsonl');
  const valueOption = VALUE_OPTIONS.find(isInapplicable);
  if (valueOption)
    throw createOptionError(`${valueOption} applies only to rows, so it requires objectMode and no format`, {
      option: valueOption,
    });
  const [output, nativeFormat]: [Output, NativeFormat] = objectMode
    ? resolveRowOutput(options, shared, 'wire')
    : [{ emits: emitsBytes ? 'bytes' : 'text', format }, textFormat];

  const jsonParser = parseJsonParserOption(client.jsonParser);
  const convertsValues = 'typed' in output && (output.typed || shared.bigint || shared.parsers);
  return jsonParser === JSON || format || convertsValues
    ? [output, nativeFormat]
    : [{ ...output, jsonParser }, { format: 'verbatim' }];
}
