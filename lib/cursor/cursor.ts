// Manages one statement from its POST to its outcome. A reader pulls events from it. state.ts defines the transitions.
import { clearTimeout, setTimeout } from 'node:timers';
import type { Stats, Warning } from 'presto-stream-client';
import {
  appendToMessage,
  toError,
  createCancelledError,
  markMayHaveCommitted,
  PrestoError,
  createPrestoError,
  setCallStack,
} from '../errors.ts';
import type { ClientHandle } from '../native/client.ts';
import type { Operation, OperationEvent } from '../native/operation.ts';
import type { SessionChange, SessionState } from '../native/types.ts';
import { applySessionChanges, applySessionOverrides } from '../options/session.ts';
import type { StatementPlan } from '../options/statement.ts';
import { TIMEOUTS } from '../options/timeouts.ts';
import { addHeaderLimitHint, addParameterHint } from '../sql/hints.ts';
import { assertReadOnly } from '../sql/read-only.ts';
import { yieldToEventLoop } from '../timers.ts';
import { EventQueue, type ResultEvent } from './event-queue.ts';
import { isCommitStateUnknown } from './commit-state.ts';
import { watchDeadline } from './deadline.ts';
import {
  canStop,
  type TransitionContext,
  type CursorInput,
  isInState,
  type CursorState,
  getNextState,
} from './state.ts';
import { traceStatement } from './trace.ts';
import { addUnhandledError, isErrorUnhandled, markErrorHandled, warnIfUnhandled } from './unhandled-errors.ts';

export type Outcome = { type: 'end' } | { type: 'failed' | 'cancelled'; error: Error };

/** The session state and callbacks with which a statement is submitted. */
export interface ExecutionContext {
  session: SessionState;
  onSessionChanges?(changes: SessionChange[]): void;
  /** The error that aborted the session's transaction. The engine's error does not include it. */
  abortCause?: Error;
}

export class Cursor {
  // The latest values that the server reported.
  queryId = '';
  infoUri: string | null = null;
  /** The base URL of the server that accepted the statement. */
  baseUrl?: string;
  session?: SessionState;
  updateType: string | null = null;
  updateCount: number | null = null;
  latestStats: Stats | null = null;
  /** Whether the result has more than `maxRows` rows. */
  isTruncated = false;
  // The values as of the last event that the reader consumed.
  stats: Stats | null = null;
  readonly warnings: Warning[] = [];

  readonly #clientHandle: ClientHandle;
  readonly #spec: StatementPlan['spec'];
  readonly #overrides: StatementPlan['session'];
  readonly #isCommit: boolean;
  readonly #canChangeData: boolean;
  readonly #isReadOnly: boolean;
  readonly #sourceMap: StatementPlan['sourceMap'];
  readonly #callStack: string;
  readonly #eventQueue = new EventQueue((chunkCount) => this.#operation?.grantCredit(chunkCount));
  readonly #listeners = new Set<() => void>();
  #waiters: (() => void)[] = [];
  #state: CursorState = { name: 'waiting' };
  #readerState: 'absent' | 'reading' | 'released' = 'absent';
  #executionContext?: ExecutionContext;
  /** Undefined before the POST and after the native operation has closed. */
  #operation?: Operation;
  #deadline?: Disposable;
  #cancelError?: Error;
  #hasStarted = false;
  #wasStartedEagerly = false;
  #returnsRows: boolean;
  #wasFailureReported = false;
  #wasSettled = false;

  constructor(clientHandle: ClientHandle, plan: StatementPlan, callStack: string) {
    this.#clientHandle = clientHandle;
    this.#spec = plan.spec;
    this.#overrides = plan.session;
    this.#isCommit = plan.isCommit;
    this.#canChangeData = plan.canChangeData;
    this.#isReadOnly = plan.isReadOnly;
    this.#sourceMap = plan.sourceMap;
    this.#callStack = callStack;
    this.#returnsRows = Boolean(plan.spec.export);
    // A stream may be abandoned, so its timer does not keep the process alive. A promise must settle.
    this.#deadline = watchDeadline(plan, (error) => this.interrupt(error), { keepsProcessAlive: !plan.spec.isStream });
    traceStatement(this, plan.sourceMap.sourceText);
  }

  // Status

  /** Defined once the statement has ended on the server, even if events are still queued for the reader. */
  get outcome(): Outcome | undefined {
    const state = this.#state;
    if ('error' in state) return { type: state.name, error: state.error };
    return state.name === 'finished' || state.name === 'ended' ? { type: 'end' } : undefined;
  }

  /** The outcome, if it must be reported immediately instead of after the buffered rows. */
  get interruption(): Exclude<Outcome, { type: 'end' }> | undefined {
    const state = this.#state;
    return 'error' in state && !('afterRows' in state) ? { type: state.name, error: state.error } : undefined;
  }

  get failure(): Error | undefined {
    return this.#state.name === 'failed' ? this.#state.error : undefined;
  }

  /** The error that prevents the statement's transaction from committing. */
  get abortCause(): Error | undefined {
    return this.#state.name === 'cancelled' && this.#hasStarted ? this.#state.error : this.failure;
  }

  /** The error of the request that was to cancel the statement on the server. */
  get cancelError(): Error | undefined {
    return this.#cancelError;
  }

  get isWrite(): boolean {
    return this.#spec.isWrite && !this.#returnsRows;
  }

  get isDraining(): boolean {
    return this.#state.name === 'draining';
  }

  get isReleased(): boolean {
    return this.#readerState === 'released';
  }

  /** Whether `close` has anything to stop or to await. */
  get isOpen(): boolean {
    return Boolean(this.#operation) || canStop(this.#state, this.#transitionContext);
  }

  /** Whether the statement cannot finish without its reader, in which case a session must not wait for it. */
  get needsReader(): boolean {
    return !this.isReleased && !(this.#wasStartedEagerly && this.isWrite) && !this.failure && !this.interruption;
  }

  // Execution

  submit(context: ExecutionContext): void {
    if (this.#state.name !== 'waiting') return;
    this.#executionContext = context;
    this.session = applySessionOverrides(context.session, this.#overrides);
    try {
      // Earlier statements of the session can change what an EXECUTE runs.
      if (this.#isReadOnly) assertReadOnly(this.#spec.sql, this.session.prepared);
      this.#operation = this.#clientHandle.executeStatement({ ...this.#spec, session: this.session }, (event) =>
        this.#handleEvent(event),
      );
      this.#applyInput({ type: 'submit' });
    } catch (error) {
      this.fail(toError(error));
    }
  }

  /** Resolves when the server has accepted the statement. On failure, releases the cursor and rejects. */
  async waitUntilAccepted(): Promise<void> {
    await this.#waitUntil(() => !isInState(this.#state, 'waiting', 'submitting', 'stopping'));
    const { failure } = this;
    if (!failure) return;
    this.release(failure);
    throw failure;
  }

  /** Replaces the statement's format with the server's own pages. It has no effect once the query has started. */
  requestRawPages(): void {
    this.#operation?.requestRawPages();
  }

  /** Records that a reader is attached, and starts the query. */
  startReading(): void {
    if (this.#readerState !== 'absent') return;
    this.#readerState = 'reading';
    this.#applyInput({ type: 'start' });
  }

  /** Starts a write that may never be read. Resolves when it has ended, or is found to return rows. */
  async startEagerly(): Promise<void> {
    this.#wasStartedEagerly = true;
    this.#applyInput({ type: 'start' });
    const exitError = createPrestoError('CANCELLED', 'the process exited before the statement finished');
    if (this.#canChangeData) markMayHaveCommitted(exitError);
    addUnhandledError(exitError);
    await this.#waitUntil(() => this.#isWriteComplete);
    markErrorHandled(exitError);
  }

  /**
   * Resolves at the first rows or the outcome, without consuming events. Rejects with a failure that precedes all rows.
   */
  async waitForFirstRows(): Promise<void> {
    await this.#waitUntil(() => this.#eventQueue.rowCount > 0 || this.isReleased || Boolean(this.outcome));
    if (this.failure && (this.interruption || !this.#eventQueue.rowCount)) throw this.failure;
  }

  /** Returns the next queued event, if any. After the last event, every call returns the outcome. */
  takeEvent(): ResultEvent | Outcome | undefined {
    const event = this.#eventQueue.shift();
    if (event?.type === 'progress') {
      this.stats = event.stats;
      this.warnings.push(...event.warnings);
    }
    return event ?? this.outcome;
  }

  /** Waits for the next event. Returns undefined on success, and throws the error of any other outcome. */
  async readEvent(): Promise<ResultEvent | undefined> {
    let event = this.takeEvent();
    while (!event) {
      await new Promise<void>((resolve) => this.addWaiter(resolve));
      event = this.takeEvent();
    }
    if ('error' in event) throw event.error;
    return event.type === 'end' ? undefined : event;
  }

  /** Calls `callback` once, at the next event or state change, and keeps the process alive until then. */
  addWaiter(callback: () => void): void {
    if (this.#waiters.includes(callback)) return;
    this.#waiters.push(callback);
    this.#updateEventLoopRef();
  }

  /** Calls `listener` at every event and state change. Disposing the result removes the listener. */
  addListener(listener: () => void): Disposable {
    this.#listeners.add(listener);
    return { [Symbol.dispose]: () => this.#listeners.delete(listener) };
  }

  // Termination

  /** Detaches the reader, at or before the end of the result. `error` is the error that the reader received. */
  release(error?: Error): void {
    if (error) this.#addQueryId(error);
    if (error && error === this.failure) this.#markFailureHandled();
    else if (error && this.#canChangeData && this.#hasStarted && !this.failure) markMayHaveCommitted(error);
    if (this.isReleased) return;
    this.#readerState = 'released';
    this.#eventQueue.discardEvents();
    this.#applyInput({ type: 'release', outcome: { name: 'cancelled', error: createCancelledError() } });
  }

  /** Fails the statement because of its reader: a listener or a parser threw, or the output failed. */
  fail(error: Error): void {
    this.#applyInput({ type: 'readerFailed', error });
  }

  /** Stops the statement with `error`, unless it is a write that can no longer be stopped. */
  interrupt(error: Error): void {
    const applyStop = (): void =>
      this.#applyInput({ type: 'stop', outcome: { name: 'failed', error: setCallStack(this.#callStack, error) } });
    if (this.#operation) this.#operation.runInAsyncScope(applyStop);
    else applyStop();
  }

  /** Rejects if the server rejected the cancellation, or if a write that could no longer be stopped has failed. */
  async cancel(): Promise<void> {
    const failure = await this.#waitForWriteFailure(async () => this.#requestCancel());
    await this.waitUntilSettled();
    if (failure ?? this.#cancelError) throw failure ?? this.#cancelError;
  }

  /** Waits for a write's outcome, with a timeout on its commit. Returns the failure that `cancel` would throw. */
  finishWrite(): Promise<Error | undefined> {
    return this.#waitForWriteFailure(async () => {
      await this.#waitUntil(() => this.#state.name === 'committing' || this.#isWriteComplete);
      if (this.#state.name === 'committing') this.#requestCancel();
    });
  }

  /**
   * Called when the client or session closes. An unread write gets `unreadWriteMs` to finish, or it would be lost
   * silently.
   */
  async close(error: Error): Promise<void> {
    if (this.#wasStartedEagerly && this.#readerState === 'absent' && this.#isCommittingStatement) {
      const timer = setTimeout(() => this.interrupt(error), TIMEOUTS.unreadWriteMs);
      await this.#waitUntil(() => this.#state.name !== 'running' || this.#isWriteComplete);
      clearTimeout(timer);
    }
    this.interrupt(error);
    await this.waitUntilSettled();
  }

  /** Resolves when the statement is no longer running on the server. */
  waitUntilSettled(): Promise<void> {
    return this.#waitUntil(() => this.#isSettled);
  }

  /** Resolves when the statement has settled, or cannot settle without its reader. */
  waitUntilIdle(): Promise<void> {
    return this.#waitUntil(() => this.#isSettled || this.needsReader);
  }

  get #isSettled(): boolean {
    return this.#wasSettled || (!this.#operation && this.#state.name !== 'waiting');
  }

  get #isWriteComplete(): boolean {
    return !this.isWrite || Boolean(this.outcome);
  }

  /** False inside a transaction, where a later COMMIT applies the write and reports its failure. */
  get #isCommittingStatement(): boolean {
    return this.#isCommit || !this.#transitionContext.inTransaction;
  }

  get #transitionContext(): TransitionContext {
    return {
      isWrite: this.isWrite,
      inTransaction: Boolean(this.#executionContext?.session.transaction),
      isReleased: this.isReleased,
    };
  }

  #requestCancel(): void {
    this.#applyInput({ type: 'stop', outcome: { name: 'cancelled', error: createCancelledError() } });
  }

  /** Runs `action` and returns the write's failure, unless that was already reported to a caller. */
  async #waitForWriteFailure(action: () => Promise<void>): Promise<Error | undefined> {
    const isUnreported = this.isWrite && !this.#wasFailureReported;
    await action();
    await this.#waitUntil(() => this.#isWriteComplete);
    return isUnreported ? this.#markFailureHandled() : undefined;
  }

  #markFailureHandled(): Error | undefined {
    const { failure } = this;
    this.#wasFailureReported = Boolean(failure);
    if (failure) markErrorHandled(failure);
    return failure;
  }

  async #waitUntil(predicate: () => boolean): Promise<void> {
    while (!predicate()) await new Promise<void>((resolve) => this.addWaiter(resolve));
  }

  #handleEvent(event: OperationEvent): void {
    switch (event.type) {
      case 'accepted':
        this.queryId = event.id;
        this.baseUrl = event.baseUrl;
        this.infoUri = event.infoUri;
        return this.#applyInput(event);
      case 'session':
        if (this.session) this.session = applySessionChanges(this.session, event.changes);
        return this.#executionContext?.onSessionChanges?.(event.changes);
      case 'progress':
        this.queryId = event.progress.id || this.queryId;
        this.updateType = event.progress.updateType ?? this.updateType;
        this.updateCount = event.progress.updateCount ?? this.updateCount;
        this.latestStats = event.progress.stats;
        this.#eventQueue.pushProgress(event.progress);
        return this.updateCount === null ? this.#notifyListeners() : this.#applyInput({ type: 'count' });
      case 'restarted':
      case 'columns':
      case 'chunk':
        this.#eventQueue.push(event);
        // EXPLAIN ANALYZE of an INSERT has one row and no update type, and must still run to completion.
        if (this.isWrite)
          this.#returnsRows = (this.#eventQueue.rowCount > 1 && !this.updateType) || this.#eventQueue.isOutOfCredit;
        return this.#notifyListeners();
      case 'failed':
        if (event.error instanceof PrestoError) {
          this.#sourceMap.remapErrorLocation(event.error);
          addParameterHint(event.error, this.#sourceMap.parameterUsage);
          addHeaderLimitHint(event.error, this.#spec.sql, this.#spec.isWrite && !this.#canChangeData);
          setCallStack(this.#callStack, event.error);
        }
        return this.#applyInput(event);
      case 'truncated':
        this.isTruncated = true;
        return;
      case 'stopped':
      case 'end':
        return this.#applyInput(event);
      case 'settled':
        this.#wasSettled = true;
        this.#cancelError = event.cancelError ?? undefined;
        return this.#notifyListeners();
      case 'closed':
        this.#operation = undefined;
        return this.#notifyListeners();
    }
  }

  #applyInput(input: CursorInput): void {
    const previousState = this.#state;
    const state = getNextState(previousState, input, this.#transitionContext);
    this.#state = state;
    if (state !== previousState) {
      const mayHaveCommitted = 'mayHaveCommitted' in input ? input.mayHaveCommitted : this.#hasStarted;
      if ('error' in state && !('error' in previousState)) this.#annotateError(state.error, mayHaveCommitted);
      this.#enterState(state);
    }
    const { failure } = this;
    // Defer the warning so that a pending asyncDispose can handle the error.
    if (failure && this.isReleased && isErrorUnhandled(failure))
      void yieldToEventLoop().then(() => warnIfUnhandled(failure));
    this.#notifyListeners();
  }

  #enterState(state: CursorState): void {
    if (state.name === 'running') {
      this.#hasStarted = true;
      this.#eventQueue.grantInitialCredit();
    }
    if (state.name === 'draining') this.#operation?.discardRows();
    if (isInState(state, 'stopping', 'failed', 'cancelled')) this.#operation?.stop();
    if (this.interruption) this.#eventQueue.discardEvents();
    if (!canStop(state, this.#transitionContext)) {
      this.#deadline?.[Symbol.dispose]();
      this.#deadline = undefined;
    }
  }

  /** Adds the query id, the abort cause and `mayHaveCommitted` to the error that ends the statement. */
  #annotateError(error: Error, mayHaveCommitted: boolean): void {
    const cause = this.#executionContext?.abortCause;
    this.#addQueryId(error);
    if (cause && error instanceof PrestoError && error.code === 'TRANSACTION_ALREADY_ABORTED') {
      error.cause = cause;
      appendToMessage(error, ` (the cause: ${cause.message})`);
    }
    if (!this.#spec.isWrite) return;
    if (this.#canChangeData && (mayHaveCommitted || isCommitStateUnknown(error))) markMayHaveCommitted(error);
    if (this.failure && this.#isCommittingStatement) addUnhandledError(error);
  }

  /** Uses `Reflect.set` because the error may come from user code, and may be frozen. */
  #addQueryId(error: Error): void {
    if (this.queryId && !Reflect.get(Object(error), 'queryId')) Reflect.set(Object(error), 'queryId', this.queryId);
  }

  #notifyListeners(): void {
    const waiters = this.#waiters;
    this.#waiters = [];
    for (const listener of this.#listeners) listener();
    for (const callback of waiters) callback();
    this.#updateEventLoopRef();
  }

  /** Only a read with no waiter lets the process exit. A cancellation always runs to completion. */
  #updateEventLoopRef(): void {
    this.#operation?.setEventLoopRef(
      this.#waiters.length > 0 || this.isWrite || !isInState(this.#state, 'accepted', 'running', 'draining'),
    );
  }
}
