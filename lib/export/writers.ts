// Writes chunks to the Writables of an export's files, and tracks each until it is finished.
import { once } from 'node:events';
import type { Writable } from 'node:stream';
import { finished } from 'node:stream/promises';
import type { ExportedFile } from 'presto-stream-client';
import { sleep } from '../timers.ts';
import { type StagedFileOptions, FILE_CONCURRENCY, type Store } from './store.ts';

/** How long the Writables may take to close after a failure. */
const CLOSE_TIMEOUT_MS = 3000;

export interface OpenFile {
  writable: Writable;
  /** Settles when the file is finished or has failed, and never rejects. */
  completion: Promise<void>;
  summary: ExportedFile;
}

export class FileWriters {
  readonly #unfinishedFiles = new Set<OpenFile>();
  readonly #pendingCompletions = new Set<Promise<void>>();
  readonly #waiters = new Set<(error: Error) => void>();
  readonly #onFailure: (error: Error) => void;
  #pendingOpen?: Promise<OpenFile>;
  #failure?: Error;

  constructor(onFailure: (error: Error) => void) {
    this.#onFailure = onFailure;
  }

  openFile(store: Store, name: string, options: StagedFileOptions): Promise<OpenFile> {
    this.throwIfFailed();
    this.#pendingOpen = store.stageFile(name, options).then((writable) => {
      const completion = finished(writable, { readable: false }).catch((error: Error) => this.fail(error));
      const file = { writable, completion, summary: { name: store.getLocation(name), rowCount: 0, bytes: 0 } };
      this.#unfinishedFiles.add(file);
      void completion.then(() => {
        if (!this.#failure) this.#unfinishedFiles.delete(file);
      });
      if (this.#failure) writable.destroy();
      return file;
    });
    return this.raceWithFailure(this.#pendingOpen);
  }

  async writeChunk({ writable, summary }: OpenFile, bytes: Buffer, rowCount: number): Promise<void> {
    this.throwIfFailed();
    summary.rowCount += rowCount;
    summary.bytes += bytes.length;
    if (bytes.length && !writable.write(bytes)) await this.raceWithFailure(once(writable, 'drain'));
  }

  /** Ends the file without waiting for it to finish, unless `FILE_CONCURRENCY` files are already finishing. */
  async endFile({ writable, completion }: OpenFile): Promise<void> {
    writable.end();
    const finishing: Promise<void> = completion.then(() => {
      this.#pendingCompletions.delete(finishing);
    });
    this.#pendingCompletions.add(finishing);
    if (this.#pendingCompletions.size >= FILE_CONCURRENCY)
      await this.raceWithFailure(Promise.race(this.#pendingCompletions));
  }

  async waitUntilFinished(): Promise<void> {
    await this.raceWithFailure(Promise.all(this.#pendingCompletions));
  }

  /** The first failure destroys every file that is still being written, and rejects every pending wait. */
  fail(error: Error): void {
    if (this.#failure) return;
    this.#failure = error;
    for (const { writable } of this.#unfinishedFiles) if (!writable.writableEnded) writable.destroy(error);
    for (const rejectWaiter of this.#waiters) rejectWaiter(error);
    this.#onFailure(error);
  }

  /**
   * Called after a failure. A file that is still being created or finished could otherwise appear after the cleanup.
   */
  async waitUntilClosed(): Promise<void> {
    const closing = Promise.allSettled([this.#pendingOpen]).then(() =>
      Promise.all([...this.#unfinishedFiles].map((file) => file.completion)),
    );
    const timerController = new AbortController();
    await Promise.race([closing, sleep(CLOSE_TIMEOUT_MS, undefined, { signal: timerController.signal })]);
    timerController.abort();
    for (const { writable } of this.#unfinishedFiles) writable.destroy();
  }

  /** Waits for `pending`, but rejects as soon as the export fails. */
  async raceWithFailure<T>(pending: Promise<T>): Promise<T> {
    const { promise, resolve, reject } = Promise.withResolvers<T>();
    pending.then(resolve, reject);
    if (this.#failure) reject(this.#failure);
    this.#waiters.add(reject);
    try {
      return await promise;
    } finally {
      this.#waiters.delete(reject);
    }
  }

  throwIfFailed(): void {
    if (this.#failure) throw this.#failure;
  }
}
