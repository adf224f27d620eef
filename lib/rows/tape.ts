// Builds values from a tape, whose layout `src/encode/tape/buffer.rs` describes.
import { HeaderField, Tag, TextBlockField } from '../native/tape-layout.ts';
import type { ValueConverter } from './converters.ts';
import { resolveJsonNulls } from './json-nulls.ts';

type Tags = typeof Tag;

/** `rowIndex` is the index of a top-level row on the tape. The builder of a nested row ignores it. */
export type RowBuilder<T = unknown> = (tape: Tape, rowIndex: number) => T;

/** The builders, converters and constants that all tapes of one statement share. */
export interface TapeBuilders {
  columnCount: number;
  buildRow: RowBuilder;
  records: RowBuilder[];
  converters: ValueConverter[];
  /** Each tape appends the strings that it interns. */
  constants: unknown[];
}

function getEndOffset(view: ArrayBufferView): number {
  return view.byteOffset + view.byteLength;
}

export function setOwnProperty(object: Record<string, unknown>, key: string, value: unknown): void {
  if (key !== '__proto__') object[key] = value;
  else Object.defineProperty(object, key, { value, enumerable: true, writable: true, configurable: true });
}

/**
 * Builds rows lazily, so that most are collected in the young generation. Generated builders read the public fields.
 */
export class Tape {
  remainingCount: number;
  readonly numbers: Float64Array;
  readonly tags: Int32Array;
  readonly constants: unknown[];
  private readonly bytes: Buffer;
  private readonly builders: TapeBuilders;
  private readonly blockTable: Uint32Array;
  /** The row count, which is also the stride between the tags of one row. */
  readonly rowCount: number;
  /** The index of the next tag of a nested value. */
  nextTag: number;
  private nextBlockOffset = 0;
  textBlock = '';
  private blockEnd: number;
  private remainingBlockRowCount = 0;
  nextChar = 0;

  constructor(bytes: Buffer, builders: TapeBuilders) {
    this.bytes = bytes;
    this.builders = builders;
    const { buffer, byteOffset } = bytes;
    const header = new Uint32Array(buffer, byteOffset, HeaderField.Length);
    const rowCount = header[HeaderField.RowCount];
    this.remainingCount = this.rowCount = rowCount;
    this.nextTag = rowCount * builders.columnCount;
    this.numbers = new Float64Array(buffer, getEndOffset(header), header[HeaderField.NumberCount]);
    this.tags = new Int32Array(buffer, getEndOffset(this.numbers), header[HeaderField.TagCount]);
    const tableLength = TextBlockField.Length * header[HeaderField.TextBlockCount];
    this.blockTable = new Uint32Array(buffer, getEndOffset(this.tags), tableLength);
    this.blockEnd = getEndOffset(this.blockTable) - byteOffset;
    this.constants = builders.constants;
    const textEnd = this.blockTable[tableLength - TextBlockField.Length + TextBlockField.EndOffset];
    const newStrings = bytes.toString('utf8', textEnd + 1);
    if (newStrings) for (const text of JSON.parse(`[${newStrings}]`) as string[]) this.constants.push(text);
  }

  /** Returns a tape with one row in which every cell is `value`. */
  static fromConstant(value: unknown, columnCount: number): Tape {
    const tableStart = HeaderField.Length + columnCount;
    const words = new Int32Array(tableStart + TextBlockField.Length).fill(Tag.Constant, HeaderField.Length, tableStart);
    words[HeaderField.RowCount] = 1;
    words[HeaderField.TagCount] = columnCount;
    words[HeaderField.TextBlockCount] = 1;
    words[tableStart + TextBlockField.EndRow] = 1;
    words[tableStart + TextBlockField.EndOffset] = words.byteLength;
    const builders = { columnCount: 0, buildRow: () => value, records: [], converters: [], constants: [value] };
    return new Tape(Buffer.from(words.buffer), builders);
  }

  next(): unknown {
    if (this.remainingBlockRowCount === 0) this.loadTextBlock();
    this.remainingBlockRowCount--;
    return resolveJsonNulls(this.builders.buildRow(this, this.rowCount - this.remainingCount--));
  }

  readNextValue(): unknown {
    return this.readValue(this.tags[this.nextTag++]);
  }

  readItems(count: number): unknown[] {
    const items = new Array<unknown>(count);
    for (let index = 0; index < count; index++) items[index] = this.readNextValue();
    return items;
  }

  readCells(rowIndex: number): unknown[] {
    const { tags, rowCount } = this;
    const cells = new Array<unknown>(this.builders.columnCount);
    for (let index = 0; index < cells.length; index++) cells[index] = this.readValue(tags[index * rowCount + rowIndex]);
    return cells;
  }

  private loadTextBlock(): void {
    const { blockTable, nextBlockOffset: offset } = this;
    const startRow = offset ? blockTable[offset - TextBlockField.Length + TextBlockField.EndRow] : 0;
    const endOffset = blockTable[offset + TextBlockField.EndOffset];
    const encoding = blockTable[offset + TextBlockField.IsUtf16] ? 'utf16le' : 'latin1';
    this.remainingBlockRowCount = blockTable[offset + TextBlockField.EndRow] - startRow;
    this.textBlock = this.bytes.toString(encoding, this.blockEnd, endOffset);
    this.blockEnd = endOffset;
    this.nextChar = 0;
    this.nextBlockOffset += TextBlockField.Length;
  }

  readValue(tag: number): unknown {
    const payload = tag >>> 3;
    // V8 compiles a jump table only from literal cases.
    switch ((tag & 7) as Tags[keyof Tags]) {
      case 3 satisfies Tags['Constant']:
        return this.constants[payload];
      case 0 satisfies Tags['Text']:
        return this.textBlock.substring(this.nextChar, (this.nextChar += payload));
      case 1 satisfies Tags['Int']:
        return tag >> 3;
      case 2 satisfies Tags['Float']:
        return this.numbers[payload];
      case 4 satisfies Tags['Array']:
        return this.readItems(payload);
      case 5 satisfies Tags['Object']: {
        const object = {};
        for (let index = 0; index < payload; index++)
          setOwnProperty(object, this.readNextValue() as string, this.readNextValue());
        return object;
      }
      case 6 satisfies Tags['Record']:
        return this.builders.records[payload](this, 0);
      case 7 satisfies Tags['Convert']:
        return this.builders.converters[payload](this.readNextValue() as never);
    }
  }
}
