// Timers that keep working while a test mocks the global ones, as `mock.timers` of `node:test` does.
import { addAbortListener } from 'node:events';
import timers from 'node:timers/promises';

/** Captured at load time, before a test can mock it. */
export const sleep = timers.setTimeout;

/** Resolves on the next iteration of the event loop. */
export function yieldToEventLoop(): Promise<void> {
  return timers.scheduler.yield();
}

/** Waits for `pending`, but rejects as soon as `signal` aborts. */
export async function raceWithAbort<T>(pending: Promise<T>, signal: AbortSignal): Promise<T> {
  const { promise, resolve, reject } = Promise.withResolvers<T>();
  pending.then(resolve, reject);
  if (signal.aborted) reject(signal.reason);
  using _listener = addAbortListener(signal, () => reject(signal.reason));
  return await promise;
}
