// Calls the user's `onProgress` callback.
import type { QueryProgress, Stats } from 'presto-stream-client';
import { toError } from '../errors.ts';

interface ProgressSource {
  queryId: string;
  stats: Stats | null;
  fail(error: Error): void;
}

/** Calls `onProgress` without awaiting it. A rejection fails `source`. */
export function reportProgress<T>(
  source: ProgressSource,
  onProgress: ((progress: T & QueryProgress) => unknown) | undefined,
  counters: T,
): void {
  const { queryId, stats } = source;
  if (!onProgress || !stats) return;
  const callbackResult = onProgress({ ...counters, queryId, state: stats.state, stats });
  Promise.resolve(callbackResult).catch((error: unknown) => source.fail(toError(error)));
}
