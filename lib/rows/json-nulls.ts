// JSON null and SQL NULL are both `null` in a row. This records which is which, so that `insert` can copy them.

type JsonContainer = Record<string, unknown>;

const PLACEHOLDER = Symbol('JSON null');
/** For each row, array or map, the keys whose value is JSON null. */
const jsonNullKeys = new WeakMap<object, Set<string>>();
/** The placeholders in the row that is being built. */
let placeholderCount = 0;

export function createJsonNullPlaceholder(): symbol {
  placeholderCount++;
  return PLACEHOLDER;
}

/** Replaces the placeholders in a row that has just been built. */
export function resolveJsonNulls(row: unknown): unknown {
  if (placeholderCount === 0) return row;
  // A Set visits the items that are added to it, and a parser's result may have cycles.
  const containers = new Set([row as JsonContainer]);
  for (const container of containers) {
    for (const [key, value] of Object.entries(container)) {
      if (value === PLACEHOLDER) {
        container[key] = null;
        jsonNullKeys.getOrInsertComputed(container, () => new Set()).add(key);
        placeholderCount--;
      } else if (typeof value === 'object' && value && !ArrayBuffer.isView(value)) {
        containers.add(value as JsonContainer);
      }
    }
    if (placeholderCount === 0) break;
  }
  placeholderCount = 0;
  return row;
}

/** Returns `container`, or a shallow copy of it in which each JSON null is `JSON.rawJSON('null')`. */
export function restoreJsonNulls(container: unknown): unknown {
  const keys = jsonNullKeys.get(container as object);
  if (!keys) return container;
  const entries = Object.entries(container as JsonContainer).map(([key, value]) => [
    key,
    value === null && keys.has(key) ? JSON.rawJSON('null') : value,
  ]);
  return Array.isArray(container) ? entries.map(([, value]) => value) : Object.fromEntries(entries);
}
