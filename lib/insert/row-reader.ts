// Reads JavaScript rows in groups, as the input of the validator.
import type { ColumnSpec, LoadSpec } from '../native/types.ts';
import { type ResultMetadata, metadataByResult } from '../rows/sources.ts';
import { raceWithAbort } from '../timers.ts';
import { RowSerializer } from './serialize.ts';
import { type Source, SourceIterator } from './source-iterator.ts';

export class RowReader {
  readonly #rows: Source;
  readonly #iterator: SourceIterator;
  /** The number of characters after which a group ends. */
  readonly #groupLength: number;
  /** A group also ends at each multiple of this number of rows. */
  readonly #batchSize: number;
  #serializer = new RowSerializer([]);
  #rowCount = 0;
  #isDone = false;

  constructor(rows: Source, groupLength: number, batchSize = Infinity) {
    this.#rows = rows;
    this.#iterator = new SourceIterator(rows);
    this.#groupLength = groupLength;
    this.#batchSize = batchSize;
  }

  /** The result that the rows come from, if any. A statement has its columns after the first group. */
  get result(): ResultMetadata | undefined {
    return metadataByResult.get(this.#rows);
  }

  setColumns(columns: ColumnSpec[]): void {
    this.#serializer = new RowSerializer(columns);
  }

  /** Returns the next group as lines of text, or undefined at the end. */
  readGroup(signal: AbortSignal): Promise<Buffer | undefined> {
    // The iterator may wait for its next row indefinitely.
    return raceWithAbort(
      this.#iterator.trackStatements(() => this.#serializeRows(signal)),
      signal,
    );
  }

  /** Returns the meaning of ambiguous strings, as far as the result that the rows come from defines it. */
  describeSource(json: LoadSpec['json']): Pick<LoadSpec, 'source' | 'json'> {
    const { columns, parsers = {}, typed } = this.result ?? {};
    const base64Columns: [number, string][] = [];
    // A parser can return any text.
    for (const [index, { name, type }] of (columns ?? []).entries())
      if (/\bvarbinary\b/.test(type) && !parsers.varbinary) base64Columns.push([index, name]);
    if (this.result && !parsers.json) json ??= typed ? 'value' : 'text';
    return { source: { type: 'rows', base64Columns }, json };
  }

  close(): void {
    this.#iterator.close();
  }

  async #serializeRows(signal: AbortSignal): Promise<Buffer | undefined> {
    let text = '';
    while (!this.#isDone && text.length < this.#groupLength) {
      const pending = this.#iterator.next();
      const next = 'then' in pending ? await pending : pending;
      signal.throwIfAborted();
      this.#isDone = Boolean(next.done);
      if (next.done) break;
      text += `${this.#serializer.serializeRow(next.value)}\n`;
      this.#rowCount++;
      if (this.#rowCount % this.#batchSize === 0) break;
    }
    if (this.#isDone) this.#iterator.assertComplete();
    return text ? Buffer.from(text) : undefined;
  }
}
