// Converts a value, as a query returns it, to a parameter of its SQL type.
import { inspect, types } from 'node:util';
import type * as api from 'presto-stream-client';
import { sql } from 'presto-stream-client';
import { isRecord } from '../sql/records.ts';

const DAY_MS = 86_400_000;
/** A string for one of these types is bound as it is. */
const UNCONVERTED_TYPES = ['varchar', 'char', 'varbinary', 'array', 'map', 'row', 'unknown', 'other'];

/** The literals have no precision, so that no value is rounded before it is compared. The client rejects invalid values. */
export function convertParameter(value: unknown, type: api.DataType | undefined): api.Parameter {
  const isFragment = Object.prototype.toString.call(value) === '[object Sql]';
  if (!type || value === null || value === undefined || isFragment) return value as api.Parameter;
  if (type.name === 'json') return sql.typed(JSON.stringify(value, replaceJsonValue), 'json');
  if (typeof value === 'string') return UNCONVERTED_TYPES.includes(type.name) ? value : sql.typed(value, type.name);
  if (typeof value === 'number' && (type.name === 'real' || type.name === 'decimal'))
    return sql.typed(value, type.name);
  if (types.isDate(value) && (type.name === 'date' || type.name === 'timestamp'))
    return type.name === 'date' && value.getTime() % DAY_MS === 0 ? sql.date(value) : sql.timestamp(value);
  if (typeof value !== 'object') return value as api.Parameter;
  if (type.name === 'array' && Array.isArray(value)) return value.map((item) => convertParameter(item, type.element));
  if (type.name === 'map' && (types.isMap(value) || isRecord(value))) {
    const entries = types.isMap(value) ? [...value] : Object.entries(value);
    return new Map(entries.map(([key, item]) => [convertMapKey(key, type.key), convertParameter(item, type.value)]));
  }
  return type.name === 'row' ? convertRow(value, type.fields) : (value as api.Parameter);
}

/** The key of an object is text, whatever its SQL type is. */
function convertMapKey(key: unknown, type: api.DataType): api.Parameter {
  return typeof key === 'string' && type.name === 'varbinary'
    ? Buffer.from(key, 'base64')
    : convertParameter(key, type);
}

/** Keeps the digits of a bigint, and rejects the values that `JSON.stringify` would replace with `null` or `{}`. */
function replaceJsonValue(_key: string, value: unknown): unknown {
  if (typeof value === 'bigint') return JSON.rawJSON(String(value));
  const isNonFinite = typeof value === 'number' && !Number.isFinite(value);
  const isOtherObject = typeof value === 'object' && value !== null && !Array.isArray(value) && !isRecord(value);
  if (isNonFinite || isOtherObject) throw new TypeError(`a json value cannot contain ${inspect(value, { depth: -1 })}`);
  return value;
}

function convertRow(value: object, fields: Extract<api.DataType, { name: 'row' }>['fields']): api.Sql {
  const keys = Object.keys(value);
  const fieldKeys = fields.map(({ name }, index) => (Array.isArray(value) ? String(index) : name));
  if (keys.length !== fields.length || fieldKeys.some((key) => key === null || !keys.includes(key)))
    throw new TypeError(`a row value must have the fields ${JSON.stringify(fieldKeys)}, got ${JSON.stringify(keys)}`);
  return sql.row(
    ...fields.map(({ dataType }, index) => convertParameter(Reflect.get(value, fieldKeys[index]!), dataType)),
  );
}
