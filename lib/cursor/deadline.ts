// Enforces a statement's `signal` and `timeout` options.
import { addAbortListener } from 'node:events';
import { clearTimeout, setTimeout } from 'node:timers';
import { createAbortError, createPrestoError } from '../errors.ts';
import type { Deadline } from '../options/statement.ts';

/** Calls `onExpired` when `signal` aborts or `timeout` expires, until the result is disposed. */
export function watchDeadline(
  { signal, timeout }: Deadline,
  onExpired: (error: Error) => void,
  { keepsProcessAlive = true } = {},
): Disposable | undefined {
  if (!signal && !timeout) return undefined;
  if (signal?.aborted) throw createAbortError(signal);
  const resources = new DisposableStack();
  if (signal) resources.use(addAbortListener(signal, () => onExpired(createAbortError(signal))));
  if (timeout) {
    const onTimeout = (): void =>
      onExpired(createPrestoError('TIMEOUT', `the statement timed out after ${timeout} ms`, { option: 'timeout' }));
    const timer = resources.adopt(setTimeout(onTimeout, timeout), clearTimeout);
    if (!keepsProcessAlive) timer.unref();
  }
  return resources;
}
