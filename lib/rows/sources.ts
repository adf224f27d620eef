// Metadata that `insert` and `toWeb` need about the results that they consume.
import { AsyncLocalStorage } from 'node:async_hooks';
import type { Column } from 'presto-stream-client';
import { createPrestoError } from '../errors.ts';
import type { RowOutput } from '../options/output.ts';

export interface ResultMetadata extends Pick<RowOutput, 'typed' | 'parsers'> {
  /** Null until the statement has received its columns. */
  columns: Column[] | null;
}

/** Keyed by the statements and the `query` row arrays that this library has produced. */
export const metadataByResult = new WeakMap<object, ResultMetadata>();

export type IncompleteReason = 'cancel' | 'maxRows';

/** The results that ended early without an error, and the streams that they were piped to. */
export const incompleteSources = new WeakMap<object, IncompleteReason>();

/** Adds `source` to `incompleteSources`, with all streams that it is piped to. Node has no public list of those. */
export function markIncomplete(source: object, reason: IncompleteReason): void {
  if (incompleteSources.has(source)) return;
  incompleteSources.set(source, reason);
  for (const destination of Reflect.get(source, '_readableState')?.pipes ?? []) markIncomplete(destination, reason);
}

export function createIncompleteSourceError(reason: IncompleteReason): Error {
  if (reason === 'cancel')
    return createPrestoError('CANCELLED', 'the statement that provides rows was cancelled, so they are incomplete');
  return createPrestoError('TRUNCATED_SOURCE', 'the source statement returned more than maxRows rows', {
    option: 'maxRows',
    hint: 'use LIMIT to copy a part of a result',
  });
}

/** Collects the statements that are iterated in an async context, as by `statement.map` or a generator. */
export const iteratedStatements = new AsyncLocalStorage<Set<object>>();
