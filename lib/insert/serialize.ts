// Describes a JavaScript row as one line of JSON, for the validator in Rust. Nothing is validated here.
// Each array starts with a tag, which src/load/sources/json.rs decodes.
import { inspect, types } from 'node:util';
import { getErrorMessage } from '../errors.ts';
import { parseType } from '../native/addon.ts';
import type { ColumnSpec, SqlType } from '../native/types.ts';
import { restoreJsonNulls } from '../rows/json-nulls.ts';
import { isRecord } from '../sql/records.ts';
import { toTimeValue } from '../sql/times.ts';

type Properties = Record<string, unknown>;

/** The nesting limit of the engines' JSON parser. */
const MAX_DEPTH = 1000;
const MAX_DESCRIPTION_LENGTH = 200;

/** Ends the whole value at once, because a graph with many cycles has exponentially many paths. */
class NestingError extends Error {}

/** The depth of a row is 0, and that of its values is 1. */
export class RowSerializer {
  /** The names of the columns, and of the fields of all row types, in lower case. */
  readonly #columnNames = new Set<string>();
  readonly #fieldNames = new Set<string>();
  #hasJsonColumn = false;
  /** The greatest depth of any type. A deeper value can only be a part of a `json` value. */
  #maxTypeDepth = 0;
  readonly #inheritedKeys = new WeakMap<object, string[]>();

  constructor(columns: ColumnSpec[]) {
    for (const { name, type } of columns) this.#addField(name, parseType(type), 1);
  }

  serializeRow(row: unknown): string {
    return JSON.stringify(this.#describeValue(row, 0));
  }

  #addField(name: string, { kind, base }: SqlType, depth: number): void {
    const names = depth === 1 ? this.#columnNames : this.#fieldNames;
    names.add(name.toLowerCase());
    this.#maxTypeDepth = Math.max(this.#maxTypeDepth, depth);
    this.#hasJsonColumn ||= base === 'json' || base === 'variant';
    if (kind.name === 'row') for (const field of kind.of) this.#addField(field.name, field.ty, depth + 1);
    if (kind.name === 'array') this.#addField('', kind.of, depth + 1);
    // As `[{ key, value }]`, a map has one more level.
    if (kind.name === 'map') for (const child of kind.of) this.#addField('', child, depth + 2);
  }

  #describeValue(value: unknown, depth: number): unknown {
    switch (typeof value) {
      case 'string':
        return value.isWellFormed() ? value : describeLoneSurrogate(value);
      case 'number':
        if (Object.is(value, -0)) return ['double', '-0'];
        return Number.isFinite(value) ? value : ['double', String(value)];
      case 'boolean':
        return value;
      case 'bigint':
        return ['bigint', String(value)];
      case 'undefined':
        return ['undefined'];
      case 'object':
        if (value === null) return null;
        return depth === 1
          ? catchNestingError(value, () => this.#describeObject(value, depth))
          : this.#describeObject(value, depth);
      default:
        return describeInvalidValue(value, 'has the wrong type');
    }
  }

  #describeObject(value: object, depth: number): unknown {
    if (depth > MAX_DEPTH) throw new NestingError();
    if (types.isDate(value)) return describeTime(value);
    const toJSON: unknown = this.#hasJsonColumn && depth && Reflect.get(value, 'toJSON');
    if (typeof toJSON !== 'function') return this.#describeContent(value, depth);
    // The result of `toJSON` is a part of a `json` value, whatever its depth.
    const describeJson = (): unknown =>
      this.#describeValue(toJSON.call(value), Math.max(depth, this.#maxTypeDepth) + 1);
    if (depth > this.#maxTypeDepth) return describeJson();
    // Only the validator knows whether the column is `json`, so it gets both forms.
    const content = catchNestingError(value, () => this.#describeContent(value, depth));
    if (types.isUint8Array(value)) return content;
    const isInstance = Array.isArray(content) && content[0] === 'instance';
    return [...(isInstance ? content : ['instance', content, {}, null]), catchNestingError(value, describeJson)];
  }

  #describeContent(value: object, depth: number): unknown {
    const describeItem = (item: unknown): unknown => this.#describeValue(item, depth + 1);
    if (Array.isArray(value)) return ['array', ...Array.from(restoreJsonNulls(value) as unknown[], describeItem)];
    if (JSON.isRawJSON(value)) return ['rawJson', value.rawJSON];
    if (isRecord(value)) return this.#describeRecord(restoreJsonNulls(value) as Properties, depth);
    if (types.isMap(value)) return ['map', ...[...value].flat().map(describeItem)];
    if (types.isUint8Array(value)) return ['bytes', Buffer.from(value).toString('base64')];
    const className = String(Reflect.get(value, Symbol.toStringTag));
    if (className.startsWith('Temporal.')) return ['instance', describeTime(value), {}, `${className} ${value}`];
    return describeInvalidValue(value, 'has the wrong type');
  }

  #describeRecord(record: Properties, depth: number): unknown {
    const keys = Object.keys(record);
    const content = this.#describeProperties({ ...record }, keys, depth);
    const prototype = Object.getPrototypeOf(record);
    const isPlain = !prototype || isObjectPrototype(prototype);
    const ownKeys = Object.getOwnPropertyNames(record);
    if (isPlain && ownKeys.length === keys.length) return content;
    // A getter that matches no name must not run.
    const names = depth ? this.#fieldNames : this.#columnNames;
    const isHiddenName = (key: string): boolean =>
      names.has(key.trim().toLowerCase()) && !Object.prototype.propertyIsEnumerable.call(record, key);
    const hiddenKeys = [...new Set([...ownKeys, ...this.#listInheritedKeys(prototype)].filter(isHiddenName))];
    if (isPlain && !hiddenKeys.length) return content;
    const hiddenProperties = Object.fromEntries(hiddenKeys.map((key) => [key, record[key]]));
    return ['instance', content, this.#describeProperties(hiddenProperties, hiddenKeys, depth), null];
  }

  /** Replaces the values of `properties` in place. */
  #describeProperties(properties: Properties, keys: string[], depth: number): unknown {
    for (const key of keys) {
      if (!key.isWellFormed()) return describeLoneSurrogate(key);
      properties[key] = this.#describeValue(properties[key], depth + 1);
    }
    return properties;
  }

  /** Returns the names of the getters and values, but not the methods, in a prototype chain. */
  #listInheritedKeys(prototype: object | null): string[] {
    if (!prototype || isObjectPrototype(prototype)) return [];
    return this.#inheritedKeys.getOrInsertComputed(prototype, () => {
      const descriptors = Object.entries(Object.getOwnPropertyDescriptors(prototype));
      const keys = descriptors.filter(([, { value }]) => typeof value !== 'function').map(([key]) => key);
      return [...keys, ...this.#listInheritedKeys(Object.getPrototypeOf(prototype))];
    });
  }
}

function catchNestingError(value: object, describeValue: () => unknown): unknown {
  try {
    return describeValue();
  } catch (error) {
    if (!(error instanceof NestingError)) throw error;
    return describeInvalidValue(value, `is nested more than ${MAX_DEPTH} levels deep, or is circular`);
  }
}

/** Returns true for the `Object.prototype` of any realm. */
function isObjectPrototype(prototype: object): boolean {
  return prototype === Object.prototype || Object.hasOwn(prototype, 'isPrototypeOf');
}

function describeTime(value: object): unknown {
  try {
    const time = toTimeValue(value);
    return time ? ['time', time.text, time.displayZone] : describeInvalidValue(value, 'has the wrong type');
  } catch (error) {
    return describeInvalidValue(value, `is invalid: ${getErrorMessage(error)}`);
  }
}

function describeLoneSurrogate(text: string): unknown {
  return describeInvalidValue(text, 'contains a lone surrogate, which is not valid Unicode');
}

function describeInvalidValue(value: unknown, problem: string): unknown {
  const description = inspect(value, { depth: 1, maxArrayLength: 5, maxStringLength: 60, breakLength: Infinity });
  return ['invalid', description.slice(0, MAX_DESCRIPTION_LENGTH).toWellFormed(), problem];
}
