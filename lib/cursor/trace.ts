// Publishes a statement on the tracing channel, with the same events as Node's `tracePromise`.
import { tracingChannel } from 'node:diagnostics_channel';
import type { StatementTrace, Stats } from 'presto-stream-client';

const { start, end, error, asyncStart, asyncEnd } = tracingChannel<StatementTrace>('presto-stream-client:statement');

interface TracedCursor {
  queryId: string;
  latestStats: Stats | null;
  outcome: { type: string } | undefined;
  failure: Error | undefined;
  isWrite: boolean;
  isReleased: boolean;
  addListener(listener: () => void): Disposable;
}

/** Does nothing if the channel has no subscribers. */
export function traceStatement(cursor: TracedCursor, query: string): void {
  if (![start, end, error, asyncStart, asyncEnd].some((channel) => channel.hasSubscribers)) return;
  const trace: StatementTrace = { query, queryId: undefined, stats: undefined, error: undefined };
  start.runStores(trace, () => end.publish(trace));
  const subscription = cursor.addListener(() => {
    trace.queryId = cursor.queryId || undefined;
    trace.stats = cursor.latestStats ?? undefined;
    const { outcome, failure, isWrite, isReleased } = cursor;
    // A read that has ended on the server can still fail in its reader.
    if (!outcome || (outcome.type === 'end' && !isWrite && !isReleased)) return;
    subscription[Symbol.dispose]();
    trace.error = failure;
    if (failure) error.publish(trace);
    asyncStart.runStores(trace, () => asyncEnd.publish(trace));
  });
}
