// Iterates over the rows or bytes that the user provides, and detects a source that ended early.
import type { Readable } from 'node:stream';
import { createIncompleteSourceError, incompleteSources, iteratedStatements } from '../rows/sources.ts';

export type Source = Iterable<unknown> | AsyncIterable<unknown>;

export function isSource(value: unknown): value is Source {
  return typeof value === 'object' && value !== null && (Symbol.asyncIterator in value || Symbol.iterator in value);
}

export class SourceIterator {
  readonly #rows: Partial<Readable>;
  readonly #iterator: AsyncIterator<unknown> | Iterator<unknown>;
  /** `rows`, and the statements that it reads. */
  readonly #streams: Set<object>;

  /** Creates the iterator immediately, because a source such as readline drops the items emitted before that. */
  constructor(rows: Source) {
    this.#rows = rows as Partial<Readable>;
    this.#streams = new Set([rows]);
    this.assertComplete();
    // Ignore the event, because the iterator throws the error at the next call of `next`.
    this.#rows.on?.('error', () => {});
    this.#iterator = this.trackStatements(() =>
      Symbol.asyncIterator in rows ? rows[Symbol.asyncIterator]() : rows[Symbol.iterator](),
    );
  }

  /** Runs `read`, which calls `next`, and records the statements that are iterated on its behalf. */
  trackStatements<T>(read: () => T): T {
    return iteratedStatements.run(this.#streams, read);
  }

  next(): IteratorResult<unknown> | Promise<IteratorResult<unknown>> {
    return this.#iterator.next();
  }

  /** A statement that is cancelled or truncated ends without an error. */
  assertComplete(): void {
    for (const stream of this.#streams) {
      const reason = incompleteSources.get(stream);
      if (reason) throw createIncompleteSourceError(reason);
    }
  }

  close(): void {
    if (this.#rows.destroy) this.#rows.destroy();
    else Promise.try(() => this.#iterator.return?.()).catch(() => {});
  }
}
