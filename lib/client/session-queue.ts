// Runs a session's statements sequentially, each with the session state that the previous one produced.
import { Cursor } from '../cursor/cursor.ts';
import { toError, captureCallStack, createPrestoError } from '../errors.ts';
import type { SessionChange, SessionState } from '../native/types.ts';
import { applySessionChanges } from '../options/session.ts';
import { type StatementPlan, planQuery } from '../options/statement.ts';
import { runQuery } from '../query.ts';
import { assertHeaderSafeNames } from '../sql/statements.ts';
import type { ClientContext, CursorFactory, MultiStatementJob, OpenedCursor } from './dispatcher.ts';

const ROLLBACK_OPTIONS = { query: 'ROLLBACK', timeout: 10_000 };

interface Transaction {
  /** The first error of any statement in the transaction, including one that was never submitted. */
  failure?: Error;
  /** The first error that may have aborted the transaction on the server. */
  abortCause?: Error;
  /** Until this is disposed, `client.close()` rolls the transaction back. */
  registration: Disposable;
}

export class SessionQueue {
  readonly #context: ClientContext;
  readonly #cursors = new Set<Cursor>();
  #state: SessionState;
  #transaction?: Transaction;
  #job?: MultiStatementJob & { completion: Promise<void> };
  #pendingRollback?: Promise<void>;

  constructor(context: ClientContext, state: SessionState) {
    this.#context = context;
    this.#state = { ...state, supportsTransactions: true };
  }

  get inTransaction(): boolean {
    return Boolean(this.#transaction);
  }

  throwIfTransactionFailed(): void {
    if (this.#transaction?.failure) throw this.#transaction.failure;
  }

  /** Waits for the statements that finish without a reader: unread writes, and results that are being discarded. */
  async waitUntilIdle(): Promise<void> {
    await Promise.all([...this.#cursors].map((cursor) => cursor.waitUntilIdle()));
  }

  openCursor<P extends StatementPlan>(createPlan: () => P, callStack: string): OpenedCursor<P> {
    const transaction = this.#transaction;
    try {
      this.#throwIfBusy();
      const { cursor, plan } = this.#createCursor(createPlan, callStack);
      cursor.addListener(() => recordAbort(transaction, cursor.abortCause));
      return { cursor, plan };
    } catch (error) {
      if (transaction) transaction.failure ??= toError(error);
      throw error;
    }
  }

  async runJob(job: MultiStatementJob): Promise<void> {
    const transaction = this.#transaction;
    try {
      this.#throwIfBusy();
      // The job's own statements bypass the busy check.
      const cursorFactory: CursorFactory = {
        openCursor: (createPlan, callStack) => this.#createCursor(createPlan, callStack),
      };
      const completion = job.run(cursorFactory, () => this.#state);
      this.#job = { ...job, completion };
      await completion.finally(() => {
        this.#job = undefined;
      });
    } catch (error) {
      recordAbort(transaction, toError(error));
      throw error;
    }
  }

  /** Stops the running statements, and rolls back any open transaction. */
  rollBack(createError: () => Error): Promise<void> {
    this.#pendingRollback ??= this.#stopAndRollBack(createError).finally(() => {
      this.#pendingRollback = undefined;
    });
    return this.#pendingRollback;
  }

  #throwIfBusy(): void {
    this.#context.scope.throwIfClosed();
    if (this.#pendingRollback || this.#job || isBusy(this.#cursors)) throw createSessionBusyError();
  }

  #createCursor<P extends StatementPlan>(createPlan: () => P, callStack: string): OpenedCursor<P> {
    const plan = createPlan();
    assertHeaderSafeNames(plan.spec.sql);
    const cursor = this.#enqueue(plan, callStack);
    this.#context.scope.addCursor(cursor);
    return { cursor, plan };
  }

  #enqueue(plan: StatementPlan, callStack: string): Cursor {
    const previousCursors = [...this.#cursors];
    const cursor = new Cursor(this.#context.clientHandle, plan, callStack);
    const submitCursor = (): void => {
      if (isBusy(previousCursors)) return cursor.interrupt(createSessionBusyError());
      const onSessionChanges = (changes: SessionChange[]): void => this.#applyChanges(changes);
      cursor.submit({ session: this.#state, onSessionChanges, abortCause: this.#transaction?.abortCause });
    };
    void this.waitUntilIdle().then(submitCursor);
    this.#cursors.add(cursor);
    cursor.addListener(() => {
      if (!cursor.isOpen) this.#cursors.delete(cursor);
    });
    return cursor;
  }

  #applyChanges(changes: SessionChange[]): void {
    const previousTransactionId = this.#state.transaction;
    this.#state = applySessionChanges(this.#state, changes);
    if (this.#state.transaction === previousTransactionId) return;
    this.#transaction?.registration[Symbol.dispose]();
    this.#transaction = this.#state.transaction
      ? { registration: this.#context.scope.addTask((createError) => this.rollBack(createError)) }
      : undefined;
  }

  async #stopAndRollBack(createError: () => Error): Promise<void> {
    const job = this.#job;
    job?.stop(createError());
    await Promise.all([...this.#cursors].map((cursor) => cursor.close(createError())));
    await job?.completion.catch(() => {});
    if (!this.#transaction) return;
    // The ROLLBACK is not added to the client's scope, because it must run while the client closes.
    const plan = planQuery(ROLLBACK_OPTIONS, this.#context);
    const cursor = this.#enqueue(plan, captureCallStack());
    // If ROLLBACK fails, the server has already ended the transaction, or will at its idle timeout.
    await runQuery(cursor, plan).catch(() => {});
    await cursor.waitUntilSettled();
    this.#applyChanges([{ change: 'setting', name: 'transaction', value: null }]);
  }
}

function recordAbort(transaction: Transaction | undefined, cause: Error | undefined): void {
  if (!transaction) return;
  transaction.abortCause ??= cause;
  transaction.failure ??= cause;
}

function isBusy(cursors: Iterable<Cursor>): boolean {
  return [...cursors].some((cursor) => cursor.needsReader);
}

function createSessionBusyError(): Error {
  return createPrestoError('SESSION_BUSY', 'a session runs one statement at a time', {
    hint: 'read the previous statement to its end, or cancel it',
  });
}
