// Generates a builder function for each row layout, so that every row is created by a single literal.
import type { Parser } from 'presto-stream-client';
import { Constant, Converter, Tag } from '../native/tape-layout.ts';
import type { Layout, RecordLayout } from '../native/types.ts';
import { CONVERTERS } from './converters.ts';
import { type RowBuilder, type TapeBuilders, setOwnProperty, Tape } from './tape.ts';

/** V8 is slow to optimize longer functions. */
const CELLS_PER_FUNCTION = 64;
/** After this many calls, V8 has started to collect type feedback for a function. */
const WARM_UP_CALL_COUNT = 12;

// The generated code caches `tape.nextChar` in the variable `c`, and writes it back before calling `tape.readValue`.
const FALLBACK_CODE = `(t&7)===${Tag.Constant}?constants[t>>>3]:(tape.nextChar=c,t=tape.readValue(t),c=tape.nextChar,t)`;
const FAST_PATH_CODE: Record<number, string> = {
  [Tag.Text]: `(t&7)===${Tag.Text}?textBlock.substring(c,c+=t>>>3):`,
  [Tag.Int]: `(t&7)===${Tag.Int}?t>>3:`,
  [Tag.Float]: `(t&7)===${Tag.Float}?numbers[t>>>3]:`,
};

export function createBuilders(layout: Layout, asArrays: boolean, parsers: Record<string, Parser>): TapeBuilders {
  const bindParser =
    ([base, type]: [string, string]) =>
    (text: string): unknown =>
      parsers[base](text, type);
  return {
    columnCount: layout.row.keys.length,
    buildRow: createBuilder(layout.row, asArrays, false),
    records: layout.records.map((record) => createBuilder(record, false, true)),
    converters: [...orderByIndex(Converter, CONVERTERS), ...layout.parsers.map(bindParser)],
    constants: orderByIndex(Constant, { Null: null, False: false, True: true }),
  };
}

/** Returns `values` as an array, each at the index that `indexes` has for its name. */
function orderByIndex<Name extends string, T>(indexes: Record<NoInfer<Name>, number>, values: Record<Name, T>): T[] {
  const ordered: T[] = [];
  for (const name in values) ordered[indexes[name]] = values[name];
  return ordered;
}

function createBuilder(record: RecordLayout, asArray: boolean, isNested: boolean): RowBuilder {
  const { keys } = record;
  const readValues: RowBuilder<unknown[]> = (tape, rowIndex) =>
    isNested ? tape.readItems(keys.length) : tape.readCells(rowIndex);
  try {
    if (keys.length <= CELLS_PER_FUNCTION)
      return warmUpBuilder(createNarrowBuilder(record, asArray, isNested), keys.length);
    return asArray ? readValues : createWideBuilder(keys, readValues);
  } catch {
    // Code generation is disallowed.
    return (tape, rowIndex) => createRow(readValues(tape, rowIndex), asArray ? undefined : keys);
  }
}

function createNarrowBuilder({ keys, expectedTags }: RecordLayout, asArray: boolean, isNested: boolean): RowBuilder {
  const nextTag = isNested ? 'tags[tape.nextTag++]' : 'tags[i+=rowCount]';
  const cells = keys.map((_, index) => `v${index}`);
  const body = `const {tags,rowCount,numbers,textBlock,constants}=tape;let t,i=row-rowCount,c=tape.nextChar;
    ${expectedTags.map((tag, index) => `t=${nextTag};const ${cells[index]}=${FAST_PATH_CODE[tag]}${FALLBACK_CODE};`).join('')}
    tape.nextChar=c;return ${asArray ? `[${cells.join()}]` : generateObjectLiteral(keys, cells)}`;
  return new Function('tape', 'row', body) as RowBuilder;
}

/**
 * Records type feedback that any cell may be NULL or a number. V8 would otherwise recompile the builder for each such
 * column.
 */
function warmUpBuilder(buildRow: RowBuilder, columnCount: number): RowBuilder {
  const tapes = [null, 0].map((value) => Tape.fromConstant(value, columnCount));
  for (let callIndex = 0; callIndex < WARM_UP_CALL_COUNT; callIndex++)
    buildRow(Object.assign(tapes[callIndex % 2], { nextTag: 0 }), 0);
  return buildRow;
}

/** V8 makes a large literal a hash table, which takes six times the memory of the clone of a template. */
function createWideBuilder(keys: string[], readValues: RowBuilder<unknown[]>): RowBuilder {
  const template = Object.fromEntries(keys.map((key) => [key, null]));
  // Each layout has its own function, so that V8 specializes the clone for it.
  const cloneRow = new Function('template', 'return {...template}') as (template: object) => object;
  const assignments = keys.map((key, index) => `row[${JSON.stringify(key)}]=values[${index}];`);
  const fillFunctions: ((row: object, readValues: unknown[]) => void)[] = [];
  while (assignments.length)
    fillFunctions.push(new Function('row', 'values', assignments.splice(0, CELLS_PER_FUNCTION).join('')) as () => void);
  return (tape, index) => {
    const row = cloneRow(template);
    const cells = readValues(tape, index);
    for (const fillRow of fillFunctions) fillRow(row, cells);
    return row;
  };
}

/** Keys are untrusted, so they are quoted. `__proto__` is an ordinary property only as a computed key. */
function generateObjectLiteral(keys: string[], cells: string[]): string {
  const formatKey = (key: string): string => (key === '__proto__' ? '["__proto__"]' : JSON.stringify(key));
  return `{${keys.map((key, index) => `${formatKey(key)}:${cells[index]}`).join()}}`;
}

/** Returns an object with `keys` and `values`, or `values` itself if `keys` is undefined. */
export function createRow(values: unknown[], keys: string[] | undefined): unknown {
  if (!keys) return values;
  const row = {};
  keys.forEach((key, index) => setOwnProperty(row, key, values[index]));
  return row;
}
