// Converts the types that Rust has parsed to the public `DataType`.
import type { DataType } from 'presto-stream-client';
import { parseType } from '../native/addon.ts';
import type { SqlType } from '../native/types.ts';

const INTEGER_NAMES = { 8: 'tinyint', 16: 'smallint', 32: 'integer', 64: 'bigint' } as const;
const TEXT_NAMES = ['interval day to second', 'interval year to month', 'ipaddress', 'number'] as const;
/** PrestoDB reports this length for an unbounded varchar. */
const UNBOUNDED_LENGTH = 2 ** 31 - 1;
const DEFAULT_TIME_PRECISION = 3;

export function addDataType<C extends { type: string }>(column: C): C & { dataType: DataType } {
  return { ...column, dataType: toDataType(parseType(column.type ?? '')) };
}

function toDataType({ kind, base, parameters, text }: SqlType): DataType {
  switch (kind.name) {
    case 'integer':
      return { name: INTEGER_NAMES[kind.of.bits as keyof typeof INTEGER_NAMES] };
    case 'decimal':
      return { name: 'decimal', ...kind.of };
    case 'varchar':
      return { name: 'varchar', length: parameters[0] < UNBOUNDED_LENGTH ? parameters[0] : null };
    case 'char':
      return { name: 'char', ...kind.of };
    case 'time':
      return { name: 'time', precision: kind.of.digits };
    case 'timestamp':
      return { name: kind.of.zoned ? 'timestamp with time zone' : 'timestamp', precision: kind.of.digits };
    case 'array':
      return { name: 'array', element: toDataType(kind.of) };
    case 'map':
      return { name: 'map', key: toDataType(kind.of[0]), value: toDataType(kind.of[1]) };
    case 'row':
      return { name: 'row', fields: kind.of.map(({ name, ty }) => ({ name: name || null, dataType: toDataType(ty) })) };
    case 'text':
    case 'other': {
      if (base === 'time with time zone') return { name: base, precision: parameters[0] ?? DEFAULT_TIME_PRECISION };
      if (base === 'unknown') return { name: base };
      const name = TEXT_NAMES.find((candidate) => candidate === base);
      return name ? { name } : { name: 'other', text };
    }
    default:
      return { name: kind.name };
  }
}
