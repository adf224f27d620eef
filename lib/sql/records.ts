// Distinguishes objects of named values from arrays, dates, maps and other built-in objects, in any realm.

export function isRecord(value: unknown): boolean {
  return Object.prototype.toString.call(value) === '[object Object]';
}
