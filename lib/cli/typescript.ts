// Formats SQL types as TypeScript. Names appear only as escaped string literals.
import type * as api from 'presto-stream-client';

export type ValueModes = Required<Pick<api.ValueOptions, 'bigint' | 'dates'>>;
type TypeTable = Partial<Record<api.DataType['name'], string>>;

/** An import declaration would be an unused one in some files. */
const PACKAGE = 'import("presto-stream-client")';
const BIGINT_TYPES = { number: 'number', bigint: 'bigint', string: 'string', auto: 'number | string' };
/** A scalar type that is in no table is a string. */
const VALUE_TYPES: TypeTable = {
  ...{ tinyint: 'number', smallint: 'number', integer: 'number', real: 'number', double: 'number' },
  ...{ boolean: 'boolean', varbinary: 'Buffer', json: 'unknown', other: 'unknown', unknown: 'unknown' },
};
const DATE_TYPES: Record<ValueModes['dates'], TypeTable> = {
  text: {},
  date: { date: 'Date', timestamp: 'Date', 'timestamp with time zone': 'Date' },
  temporal: {
    date: 'Temporal.PlainDate',
    time: 'Temporal.PlainTime',
    timestamp: 'Temporal.PlainDateTime',
    'timestamp with time zone': 'Temporal.ZonedDateTime',
  },
};
/** A type that is not in this table needs a fragment such as `sql.typed`. The engines compare no string with a date. */
const PARAMETER_TYPES: TypeTable = {
  ...{ tinyint: 'number', smallint: 'number', integer: 'number', real: 'number', double: 'number' },
  ...{ bigint: 'number | bigint', decimal: 'number | bigint', boolean: 'boolean' },
  ...{ varchar: 'string', char: 'string', varbinary: 'Uint8Array' },
  ...{ date: `${PACKAGE}.TemporalValue`, time: `${PACKAGE}.TemporalValue`, timestamp: `${PACKAGE}.TemporalValue` },
  'timestamp with time zone': `Date | ${PACKAGE}.TemporalValue`,
};

/** The engines do not report whether a column of a query can be NULL. */
export function formatRowType(columns: (api.TypedColumn & { nullable?: boolean })[], modes: ValueModes): string {
  const formatColumn = ({ dataType, nullable = true }: (typeof columns)[number]): string =>
    nullable ? formatNullableType(dataType, modes) : formatValueType(dataType, modes);
  return formatObjectType(columns.map((column) => [column.name, formatColumn(column)]));
}

export function formatParamsType(parameters: api.Description['parameters']): string {
  if (!parameters[0]?.name) return `[${parameters.map(({ dataType }) => formatParameterType(dataType)).join(', ')}]`;
  const members = Map.groupBy(parameters, ({ name }) => name!)
    .entries()
    .map(([name, uses]): [string, string] => {
      const { dataType } = uses.find((use) => use.dataType.name !== 'unknown') ?? uses[0];
      return [name, formatParameterType(dataType)];
    });
  return formatObjectType([...members]);
}

export function formatObjectType(members: [name: string, type: string][]): string {
  const lines = members.map(([name, type]) => `  ${formatKey(name)}: ${type.replaceAll('\n', '\n  ')};\n`);
  return `{\n${lines.join('')}}`;
}

function formatKey(name: string): string {
  if (/^[a-z_]\w*$/i.test(name)) return name;
  // This also escapes the characters that a terminal or an editor would interpret.
  const escapeCodeUnit = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return JSON.stringify(name).replace(/[^ -~\p{L}\p{N}]/gu, (character) =>
    character.split('').map(escapeCodeUnit).join(''),
  );
}

function formatNullableType(dataType: api.DataType, modes: ValueModes): string {
  const type = formatValueType(dataType, modes);
  return type === 'unknown' ? type : `${type} | null`;
}

function formatValueType(dataType: api.DataType, modes: ValueModes): string {
  switch (dataType.name) {
    case 'bigint':
      return BIGINT_TYPES[modes.bigint];
    case 'array':
      return `Array<${formatNullableType(dataType.element, modes)}>`;
    case 'map':
      return `Record<string, ${formatNullableType(dataType.value, modes)}>`;
    case 'row': {
      const members = dataType.fields.map((field): [string, string] => [
        field.name ?? '',
        formatNullableType(field.dataType, modes),
      ]);
      const names = new Set(members.map(([name]) => name));
      const isObject = names.size === members.length && !names.has('');
      return isObject ? formatObjectType(members) : `[${members.map(([, type]) => type).join(', ')}]`;
    }
    default:
      return DATE_TYPES[modes.dates][dataType.name] ?? VALUE_TYPES[dataType.name] ?? 'string';
  }
}

function formatParameterType(dataType: api.DataType): string {
  if (dataType.name === 'unknown') return `${PACKAGE}.Parameter`;
  let plainType = PARAMETER_TYPES[dataType.name];
  if (dataType.name === 'array') plainType = `ReadonlyArray<${formatParameterType(dataType.element)}>`;
  if (dataType.name === 'map')
    plainType = `ReadonlyMap<${formatParameterType(dataType.key)}, ${formatParameterType(dataType.value)}>`;
  return [plainType, `${PACKAGE}.Sql`, 'null'].filter(Boolean).join(' | ');
}
