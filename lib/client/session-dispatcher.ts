// Submits statements through a session's queue. A session and its transaction share the queue, and each has a dispatcher.
import { createPrestoError } from '../errors.ts';
import type { StatementPlan } from '../options/statement.ts';
import type { ClientContext, Dispatcher, MultiStatementJob, OpenedCursor } from './dispatcher.ts';
import type { SessionQueue } from './session-queue.ts';

export class SessionDispatcher implements Dispatcher {
  readonly context: ClientContext;
  readonly queue: SessionQueue;
  isClosed = false;

  constructor(context: ClientContext, queue: SessionQueue) {
    this.context = context;
    this.queue = queue;
  }

  openCursor<P extends StatementPlan>(createPlan: () => P, callStack: string): OpenedCursor<P> {
    this.#throwIfClosed();
    return this.queue.openCursor(createPlan, callStack);
  }

  async runJob(job: MultiStatementJob): Promise<void> {
    this.#throwIfClosed();
    return this.queue.runJob(job);
  }

  #throwIfClosed(): void {
    if (this.isClosed) throw createSessionClosedError();
  }
}

export function createSessionClosedError(): Error {
  return createPrestoError('SESSION_CLOSED', 'the session or transaction has ended');
}
