// A source that passes the pages of an unread statement to Rust, so that its rows never become JavaScript values.
import type { Cursor } from '../cursor/cursor.ts';
import type { ResultEvent } from '../cursor/event-queue.ts';
import { createCancelledError } from '../errors.ts';
import { moveToBuffer } from '../native/payload.ts';
import type { ColumnSpec, InferredColumn, LoadSpec } from '../native/types.ts';
import { createIncompleteSourceError } from '../rows/sources.ts';
import type { Statement } from '../statement/statement.ts';
import { raceWithAbort } from '../timers.ts';
import type { LoadSource } from './source.ts';

export class StatementSource implements LoadSource {
  readonly hasKeyedRows = false;
  readonly #statement: Statement;
  readonly #cursor: Cursor;
  readonly #signal: AbortSignal;
  #columns?: ColumnSpec[];

  constructor(statement: Statement, cursor: Cursor, signal: AbortSignal) {
    // The load reports a failure of the statement.
    this.#statement = statement.on('error', () => {});
    this.#cursor = cursor;
    this.#signal = signal;
  }

  async inferColumns(): Promise<InferredColumn[]> {
    return (await this.#getColumns()).map((column) => ({ ...column, isDeclared: true }));
  }

  async open(): Promise<Pick<LoadSpec, 'source' | 'json'>> {
    return { source: { type: 'pages', columns: await this.#getColumns() }, json: undefined };
  }

  async readInput(): Promise<Buffer | undefined> {
    for (let event = await this.#readEvent(); event; event = await this.#readEvent())
      if (event.type === 'chunk' && event.rowCount) return moveToBuffer(event.payload);
    return undefined;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#statement.destroy();
    if (!this.#cursor.isDraining) await this.#cursor.waitUntilSettled();
  }

  async #getColumns(): Promise<ColumnSpec[]> {
    this.#cursor.startReading();
    while (!this.#columns) {
      const event = await this.#readEvent();
      if (!event) this.#columns = [];
      else if (event.type === 'columns') this.#columns = event.columns.map(({ name, type }) => ({ name, type }));
    }
    return this.#columns;
  }

  async #readEvent(): Promise<ResultEvent | undefined> {
    const event = await raceWithAbort(this.#cursor.readEvent(), this.#signal);
    // A statement that is destroyed discards its rows, even if the query has finished.
    if (this.#cursor.isReleased) throw createCancelledError();
    if (this.#cursor.isTruncated) throw createIncompleteSourceError('maxRows');
    return event;
  }
}
