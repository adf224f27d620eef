// Turns the chunks of a statement into rows, or into the Buffers of a text or byte stream.
import type { Column, JsonParser } from 'presto-stream-client';
import { moveToBuffer, type Payload, createPayload, ScratchBuffer } from '../native/payload.ts';
import type { Layout } from '../native/types.ts';
import type { Output, RowOutput, TextOutput } from '../options/output.ts';
import { createBuilders, createRow } from './builders.ts';
import { Tape } from './tape.ts';

export interface ItemIterator {
  readonly remainingCount: number;
  // oxlint-disable-next-line typescript/no-explicit-any -- as with JSON.parse, the caller names the type of a row
  next(): any;
}

export interface Unpacker {
  /** The items that precede the first chunk, such as a CSV header. */
  initialItems?: ItemIterator;
  unpackChunk(chunk: { payload: Payload }): ItemIterator;
}

/** Rust sends a layout with the columns of every format that JavaScript unpacks. */
interface ResultHeader {
  columns: Column[];
  layout: Layout | null;
}

/** Returns the columns. For row objects, each column is named after its property key. */
export function getColumns({ columns, layout }: ResultHeader, { emits }: Output): Column[] {
  return emits === 'objects' ? columns.map((column, index) => ({ ...column, name: layout!.row.keys[index] })) : columns;
}

export function createRowUnpacker({ emits, parsers, jsonParser }: RowOutput, { layout }: ResultHeader): Unpacker {
  if (jsonParser) {
    const keys = emits === 'objects' ? layout!.row.keys : undefined;
    return {
      unpackChunk: ({ payload }) => createItemIterator(parseRows(jsonParser, payload), (row) => createRow(row, keys)),
    };
  }
  const builders = createBuilders(layout!, emits === 'arrays', parsers);
  const scratchBuffer = new ScratchBuffer();
  return { unpackChunk: ({ payload }) => new Tape(scratchBuffer.loadPayload(payload), builders) };
}

/** `getChunkBuffer` returns the Buffer for a chunk, and is called just before the chunk is pushed. */
export function createTextUnpacker(
  { jsonParser }: TextOutput,
  { columns }: ResultHeader,
  getChunkBuffer: (payload: Payload) => Buffer,
): Unpacker {
  if (!jsonParser)
    return { unpackChunk: ({ payload }) => createItemIterator(payload.length ? [payload] : [], getChunkBuffer) };
  // The parser may return instances of classes that only its `stringify` can serialize.
  const formatCell = (value: unknown): string => {
    if (typeof value === 'number') return String(value);
    const isStructure = typeof value === 'object' && value !== null;
    const text = isStructure ? (jsonParser.stringify ?? JSON.stringify).call(jsonParser, value) : String(value ?? '');
    return `"${text.replaceAll('"', '""')}"`;
  };
  const formatLines = (rows: unknown[][]): ItemIterator =>
    createItemIterator(
      [createPayload(Buffer.from(rows.map((row) => `${row.map(formatCell).join()}\n`).join('')))],
      getChunkBuffer,
    );
  return {
    initialItems: formatLines([columns.map((column) => column.name)]),
    unpackChunk: ({ payload }) => formatLines(parseRows(jsonParser, payload)),
  };
}

/** With a `jsonParser`, a chunk is the server's own JSON. */
function parseRows(parser: JsonParser, payload: Payload): unknown[][] {
  return parser.parse(moveToBuffer(payload).toString());
}

function createItemIterator<T>(values: T[], convert: (value: T) => unknown): ItemIterator {
  return {
    remainingCount: values.length,
    next(this: { remainingCount: number }): unknown {
      return convert(values[values.length - this.remainingCount--]);
    },
  };
}
