// Groups encoded rows into statements that the server accepts, and sends one while the next is being filled.
import type * as api from 'presto-stream-client';
import { appendToMessage, toError } from '../errors.ts';
import { sql } from '../sql/template.ts';
import { translateZoneFailure } from './zone-failure.ts';

/** The default of the engines' `query.max-length`. They report the actual limit only when a statement exceeds it. */
export const DEFAULT_MAX_LENGTH = 1_000_000;

/** Matches the error of a write with too many partitions, and captures the limit. */
export const WRITER_LIMIT_PATTERN = /^Exceeded limit of ([1-9]\d*) open writers/;

interface BatchTarget {
  createStatement(rows: string[]): api.Sql;
  /** Runs `statement`, which has `rowCount` rows. `isLast` is false if other statements will follow. */
  sendStatement(statement: api.Sql, rowCount: number, isLast: boolean): Promise<void>;
  /** Returns the number of partitions that a statement may write, if `error` reports one and a retry is safe. */
  parseWriterLimit?(error: api.PrestoError): number | undefined;
}

export class BatchSender {
  readonly #target: BatchTarget;
  readonly #abortController: AbortController;
  readonly #maxRowCount: number;
  /** The length of a statement without its rows. */
  readonly #overheadLength: number;
  #maxLength = DEFAULT_MAX_LENGTH;
  #rows: string[] = [];
  #rowsLength = 0;
  #pendingBatch?: Promise<void>;
  #sentRowCount = 0;

  /** A failed batch aborts `abortController`. */
  constructor(target: BatchTarget, abortController: AbortController, maxRowCount = Infinity) {
    this.#target = target;
    this.#abortController = abortController;
    this.#maxRowCount = maxRowCount;
    this.#overheadLength = sql.render(target.createStatement([])).length;
  }

  async addRows(rows: string[]): Promise<void> {
    for (const row of rows) {
      const isTooLong = this.#overheadLength + this.#rowsLength + row.length > this.#maxLength;
      if (isTooLong && this.#rows.length) await this.#startBatch(false);
      this.#rows.push(row);
      this.#rowsLength += row.length + 1;
      if (this.#rows.length >= this.#maxRowCount) await this.#startBatch(false);
    }
  }

  /** Sends the remaining rows. */
  async finish(): Promise<void> {
    if (this.#rows.length) await this.#startBatch(true);
    await this.waitUntilIdle();
  }

  /** Rejects if the latest batch has failed. */
  async waitUntilIdle(): Promise<void> {
    await this.#pendingBatch;
  }

  /** Resolves when the previous batch has finished and this one has started. */
  async #startBatch(isLast: boolean): Promise<void> {
    await this.#pendingBatch;
    this.#abortController.signal.throwIfAborted();
    this.#pendingBatch = this.#sendBatch(this.#rows, isLast);
    this.#pendingBatch.catch((error: unknown) => this.#abortController.abort(error));
    this.#rows = [];
    this.#rowsLength = 0;
  }

  /** Splits `batch` into several statements if it exceeds the server's limit on query length or on open partitions. */
  async #sendBatch(batch: string[], isLast: boolean): Promise<void> {
    let maxRowCount = batch.length;
    let startIndex = 0;
    while (startIndex < batch.length) {
      const endLimit = Math.min(batch.length, startIndex + maxRowCount);
      let endIndex = startIndex + 1;
      let length = this.#overheadLength + batch[startIndex].length;
      while (endIndex < endLimit && length + 1 + batch[endIndex].length <= this.#maxLength) {
        length += 1 + batch[endIndex].length;
        endIndex++;
      }
      const rowCount = endIndex - startIndex;
      try {
        const statement = this.#target.createStatement(batch.slice(startIndex, endIndex));
        await this.#target.sendStatement(statement, rowCount, isLast && endIndex === batch.length);
        this.#sentRowCount += rowCount;
        startIndex = endIndex;
      } catch (thrown) {
        const error = toError(thrown) as api.PrestoError;
        const writerLimit = this.#target.parseWriterLimit?.(error) ?? Infinity;
        if (writerLimit < rowCount) maxRowCount = Math.max(writerLimit, rowCount >> 1);
        else if (isStatementTooLong(error)) this.#reduceMaxLength(error, length, rowCount);
        else throw translateZoneFailure(error, this.#describeRows(rowCount)) ?? thrown;
      }
    }
  }

  #describeRows(rowCount: number): string {
    return `rows ${this.#sentRowCount + 1} to ${this.#sentRowCount + rowCount}`;
  }

  /** Throws if the statement cannot be split. */
  #reduceMaxLength(error: api.PrestoError, length: number, rowCount: number): void {
    if (rowCount === 1) {
      const limit = error.code === 'HTTP_413' ? 'a gateway allows' : "the server's query.max-length allows";
      appendToMessage(error, `; row ${this.#sentRowCount + 1} alone produces a longer statement than ${limit}`);
      throw error;
    }
    const reportedLimit = Number(/maximum length \((\d+)\)/.exec(error.message)?.[1]);
    this.#maxLength = reportedLimit < length ? reportedLimit : length >> 1;
  }
}

/** Returns true if the statement was rejected for its length before it ran. */
export function isStatementTooLong({ code, queryId, mayHaveCommitted }: api.PrestoError): boolean {
  return !mayHaveCommitted && (code === 'QUERY_TEXT_TOO_LARGE' || (code === 'HTTP_413' && !queryId));
}
