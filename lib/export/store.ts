// The storage interface that an export writes to, and the functions that its implementations share.
import type { Writable } from 'node:stream';
import { getErrorCode, getErrorMessage, createOptionError, emitWarning } from '../errors.ts';

/** A copy of a file that is about to be replaced, or the reason why there is no copy. */
export type Backup = { location: string; restore(): Promise<void> } | 'absent' | 'impossible';

export interface StagedFileOptions {
  contentType: string;
  /** Whether the whole file is written in one call. */
  isSingleWrite: boolean;
  /** The approximate maximum size of the file, if there is a limit. */
  maxBytes?: number;
}

/** A directory or a bucket prefix. File names are relative to it, with `/` as the separator. */
export interface Store {
  /** Returns the path or URL of `name` in the form that the user specified. */
  getLocation(name: string): string;
  /** Resolves `pattern` to a canonical location, which later calls use. It is called before any other operation. */
  resolveLocation?(pattern: string): Promise<string>;
  /** Returns the names of the files that are `depth` directories deep and start with `prefix`, and possibly others. */
  listFiles(prefix: string, depth: number): Promise<string[]>;
  /** Creates a file that is not visible under `name` until `publishFile`. */
  stageFile(name: string, options: StagedFileOptions): Promise<Writable>;
  /** Prevents other exports from publishing to this store, until the result is disposed. */
  acquireLock?(throwIfStopped: () => void): Promise<AsyncDisposable>;
  backUpFile(name: string): Promise<Backup>;
  /** Moves a staged file to `name`. Returns false, with no effect, if `name` exists and `mayReplace` is false. */
  publishFile(name: string, mayReplace: boolean): Promise<boolean>;
  /** Reverts a `publishFile` call that replaced no file, and that may have failed. */
  unpublishFile(name: string): Promise<void>;
  /** Makes the published files durable across a power failure. */
  syncDirectories?(): Promise<void>;
  /** Removes a file of an earlier export. */
  removeFile(name: string): Promise<void>;
  /** Removes the remaining staged files and the backups. Staging can then start again. */
  cleanUp(): Promise<void>;
  /** Closes the connections that the store has opened itself. */
  close?(): void;
}

/** The maximum number of files that are finished, published or removed concurrently. */
export const FILE_CONCURRENCY = 8;

/**
 * Calls `callback` for each item, with limited concurrency. After a failure, it awaits the calls in progress, and
 * starts no more unless `continueOnError` is set.
 */
export async function forEachFile<T>(
  items: Iterable<T>,
  callback: (item: T) => Promise<unknown>,
  { continueOnError = false } = {},
): Promise<void> {
  const queue = [...items].reverse();
  const failures: unknown[] = [];
  const runWorker = async (): Promise<void> => {
    while (queue.length && (continueOnError || !failures.length))
      await callback(queue.pop()!).catch((error: unknown) => failures.push(error));
  };
  await Promise.all(Array.from({ length: FILE_CONCURRENCY }, runWorker));
  if (failures.length) throw failures[0];
}

/** Hive and Spark ignore names that start with a dot. */
export function createStagingName(): string {
  return `.presto-stream-${crypto.randomUUID()}`;
}

/** Returns the `storage` option. Throws if it lacks `method`, which identifies the client for the URL scheme. */
export function validateStorageClient<T>(storage: object | undefined, method: string, expected: string): T | undefined {
  if (storage && !(method in storage)) throw createOptionError(`storage must be ${expected}`, { option: 'storage' });
  return storage as T | undefined;
}

export function emitLeftoverWarning(problem: string, cause: unknown): void {
  emitWarning('EXPORT_LEFTOVER', `${problem}: ${getErrorMessage(cause) || getErrorCode(cause)}`, cause);
}
