// The `Statement` class, which exposes a cursor as a Readable.
import type * as api from 'presto-stream-client';
import type { ColumnsEvent, ProgressEvent, ResultEvent } from '../cursor/event-queue.ts';
import type { Cursor, Outcome } from '../cursor/cursor.ts';
import { toError, createCancelledError, createPrestoError } from '../errors.ts';
import { isColumnar } from '../options/format.ts';
import { formatSessionProperties } from '../options/session.ts';
import type { Output } from '../options/output.ts';
import type { ExecutePlan } from '../options/statement.ts';
import { getColumns, type ItemIterator, createRowUnpacker, createTextUnpacker, type Unpacker } from '../rows/index.ts';
import { iteratedStatements, markIncomplete, metadataByResult } from '../rows/sources.ts';
import { createArrowTrailer, waitUntilFlushed } from './arrow-trailer.ts';
import { iterateBatches, NO_ROW, createWebStream, addFastPath } from './iteration.ts';
import { TextStream } from './text-stream.ts';

/** Fetches the server's query info from the base URL that accepted the query. */
export type FetchInfo = (queryId: string, baseUrl?: string) => Promise<unknown>;

/** The reference from a cursor to its statement. It is normally weak, so that an unreachable statement is collected. */
interface StatementRef {
  weak: WeakRef<Statement>;
  strong?: Statement;
}

const finalizationRegistry = new FinalizationRegistry<Cursor>((cursor) => cursor.release());

/** `T` is the type of the emitted items. The overloads of `execute` in index.d.ts derive it from the options. */
export class Statement<T = unknown> extends TextStream implements api.Statement<T> {
  readonly client: api.Client<boolean>;
  readonly warnings: api.Warning[];
  columns: api.Column[] | null = null;
  fetchInfo: boolean;

  readonly #cursor: Cursor;
  readonly #output: Output;
  readonly #deadlineKind?: 'timeout' | 'signal';
  readonly #fetchInfo: FetchInfo;
  readonly #statementRef: StatementRef = { weak: new WeakRef(this) };
  readonly #onCursorChange = (): void => this.#processEvents();
  #state: string | null = null;
  #hasSeenFinished = false;
  #unpacker?: Unpacker;
  /** The remaining items of the current chunk. */
  #items?: ItemIterator;
  /** `ready` allows events but not rows. `requested` means that the reader has called `_read` and needs more data. */
  #demand: 'none' | 'ready' | 'satisfied' | 'requested' = 'none';
  #isUpdating = false;
  #isCursorTaken = false;
  #wasStartedEagerly = false;
  /** Whether the fast path took rows without the stream's buffer, which must be refilled for any other reader. */
  #wasBufferBypassed = false;
  /** The error that is emitted when the reader has consumed the Arrow trailer. */
  #errorAfterTrailer?: Error;

  static async open<T>(
    cursor: Cursor,
    plan: ExecutePlan,
    client: api.Client<boolean>,
    fetchInfo: FetchInfo,
  ): Promise<Statement<T>> {
    await cursor.waitUntilAccepted();
    const statement = new Statement<T>(cursor, plan, client, fetchInfo);
    Statement.#addWeakListener(cursor, statement.#statementRef);
    finalizationRegistry.register(statement, cursor, statement);
    // The callback retains the statement until the write ends, because only its `error` listeners may report a failure.
    statement.#wasStartedEagerly = cursor.isWrite;
    if (cursor.isWrite) void cursor.startEagerly().then(statement.#onCursorChange);
    return statement;
  }

  /** Transfers the cursor of an unread statement to `load`, which reads raw pages. The stream then cannot be read. */
  static takeCursor(statement: Statement): Cursor | undefined {
    const cursor = statement.#cursor;
    const output = statement.#output;
    const hasParsers = 'parsers' in output && Object.keys(output.parsers).length > 0;
    const isUnread = statement.#demand === 'none' && statement.readableFlowing === null && !statement.#isCursorTaken;
    if (!isUnread || hasParsers || statement.#wasStartedEagerly) return undefined;
    statement.#isCursorTaken = true;
    cursor.requestRawPages();
    return cursor;
  }

  /** A separate method, because closures in one scope share their captured variables and would retain the statement. */
  static #addWeakListener(cursor: Cursor, statementRef: StatementRef): void {
    cursor.addListener(() => {
      const statement = statementRef.weak.deref();
      // A statement with pending demand is resumed by its `addWaiter` callback instead.
      if (statement && (statement.#demand !== 'requested' || cursor.interruption)) statement.#processEvents();
    });
  }

  private constructor(
    cursor: Cursor,
    { output, highWaterMark, info, signal, timeout }: ExecutePlan,
    client: api.Client<boolean>,
    fetchInfo: FetchInfo,
  ) {
    super({ objectMode: 'parsers' in output, highWaterMark }, output.emits === 'text');
    this.client = client;
    this.warnings = cursor.warnings;
    this.fetchInfo = info;
    this.#cursor = cursor;
    this.#output = output;
    this.#deadlineKind = timeout ? 'timeout' : signal && 'signal';
    this.#fetchInfo = fetchInfo;
    if ('typed' in output) metadataByResult.set(this, { ...output, columns: null });
  }

  get query_id(): string {
    return this.#cursor.queryId;
  }

  get infoUri(): string | null {
    return this.#cursor.infoUri;
  }

  get state(): string | null {
    return this.#state;
  }

  get stats(): api.Stats | null {
    return this.#cursor.stats;
  }

  get updateType(): string | null {
    return this.#cursor.updateType;
  }

  get updateCount(): number | null {
    return this.#cursor.updateCount;
  }

  get truncated(): boolean {
    return this.#cursor.isTruncated;
  }

  get session(): string | null {
    return formatSessionProperties(this.#cursor.session?.properties ?? {});
  }

  cancel(): Promise<void> {
    return this.#cursor.cancel();
  }

  async ready(): Promise<void> {
    // The promise rejects with any failure, so the caller does not need an `error` listener yet.
    const ignoreError = (): void => {};
    this.on('error', ignoreError);
    if (this.#demand === 'none') this.#demand = 'ready';
    this.#startReading();
    await this.#cursor.waitForFirstRows().catch((error: Error) => this.destroy(error));
    if (this.destroyed && !this.readableEnded) {
      throw this.errored ?? createPrestoError('ERR_STREAM_DESTROYED', 'the statement was destroyed');
    }
    this.off('error', ignoreError);
  }

  batches(): AsyncIterableIterator<T[]> {
    return iterateBatches(this, () => this.#takeRow());
  }

  toWeb(): ReadableStream {
    this.disableDecoding();
    return createWebStream(this);
  }

  override [Symbol.asyncIterator](): NodeJS.AsyncIterator<T> {
    iteratedStatements.getStore()?.add(this);
    const iterator = super[Symbol.asyncIterator]();
    return this.readableObjectMode ? addFastPath(iterator, () => this.#takeRow()) : iterator;
  }

  override async [Symbol.asyncDispose](): Promise<void> {
    const cursor = this.#cursor;
    const failure = cursor.isWrite ? await cursor.finishWrite() : undefined;
    const isTruncated = !cursor.isWrite && (!cursor.isReleased || this.readableLength > 0);
    // Destroy with an error, so that another reader does not treat a partial result as complete.
    this.on('error', () => {}).destroy(failure ?? (isTruncated ? createCancelledError() : undefined));
    // Do not wait for draining: the session waits for it, and a rollback must be able to interrupt it.
    if (!cursor.isDraining) await cursor.waitUntilSettled();
    if (failure) throw failure;
  }

  override read(size?: number): ReturnType<TextStream['read']> {
    if (this.#wasBufferBypassed && !this.#isUpdating) {
      this.#wasBufferBypassed = false;
      this.#processEvents();
    }
    // As at the end of a stream, a `size` larger than the remaining data returns the remaining data.
    const chunk = super.read(this.#errorAfterTrailer && size ? Math.min(size, this.readableLength) : size);
    this.#failIfTrailerWasRead();
    return chunk;
  }

  override _read(): void {
    const isFirstRead = this.#demand === 'none';
    // `Readable.from` takes the iterator before its own consumer starts.
    if (isFirstRead) iteratedStatements.getStore()?.add(this);
    this.#demand = 'requested';
    // Node defers a push made synchronously here, so a finished write would emit its events before its row.
    if (isFirstRead) process.nextTick(() => this.#startReading());
    else this.#processEvents();
  }

  override _destroy(error: Error | null, callback: (error: Error | null) => void): void {
    this.#releaseCursor(error ?? undefined);
    callback(error);
  }

  #startReading(): void {
    if (this.#isCursorTaken)
      this.destroy(createPrestoError('CANCELLED', 'the statement is the source of a load, and cannot be read'));
    this.#cursor.startReading();
    this.#processEvents();
  }

  #releaseCursor(error?: Error): void {
    this.#items = undefined;
    this.#statementRef.strong = undefined;
    finalizationRegistry.unregister(this);
    this.#cursor.release(error);
  }

  /** Forwards the cursor's queued events, as far as the reader's demand allows. */
  #processEvents(): void {
    const cursor = this.#cursor;
    if (cursor.isReleased) return;
    // Without a reader, events stay queued, but a failure is emitted if there is an `error` listener.
    const isUnread = this.#demand === 'none' || (this.#demand === 'ready' && cursor.isWrite);
    const immediateOutcome =
      isUnread && cursor.failure && this.listenerCount('error') ? cursor.outcome : cursor.interruption;
    if (immediateOutcome) return this.#handleOutcome(immediateOutcome);
    if (this.#demand === 'none' || this.#isUpdating) return;
    this.#isUpdating = true;
    try {
      while (this.#pushItems()) {
        const event = cursor.takeEvent();
        if (!event) break;
        const hasMoreEvents = this.#handleEvent(event);
        if (!hasMoreEvents) break;
      }
    } catch (error) {
      this.#handleError(error);
    }
    this.#isUpdating = false;
    if (cursor.isReleased) return;
    if (this.#demand === 'requested') cursor.addWaiter(this.#onCursorChange);
    else this.#statementRef.strong = this.#isAwaitingDeadline ? this : undefined;
  }

  /**
   * Whether the statement needs a strong reference until its timeout or signal fires, as in an otherwise unreachable
   * pipeline with a stalled sink. A signal counts only with a sink, because it may never fire.
   */
  get #isAwaitingDeadline(): boolean {
    const hasDeadline =
      this.#deadlineKind === 'timeout' || (this.#deadlineKind === 'signal' && Boolean(this.pipedSink));
    return hasDeadline && this.#cursor.isOpen && this.listenerCount('error') > 0;
  }

  /** Returns true if the reader is ready for the next event. */
  #pushItems(): boolean {
    while (this.#items?.remainingCount) {
      if (this.#demand !== 'requested') return false;
      this.#demand = 'satisfied';
      // A listener may call `read`, and so renew the demand, during `push`.
      if (this.push(this.#items.next())) this.#demand = 'requested';
    }
    return !this.#cursor.isReleased;
  }

  /** Returns the next row if it is available synchronously, bypassing the stream's buffer. */
  #takeRow(): T | typeof NO_ROW {
    if (this.destroyed || this.#isUpdating || this.listenerCount('data')) return NO_ROW;
    try {
      // Prevents `read` from refilling the buffer.
      this.#isUpdating = true;
      this.#wasBufferBypassed = true;
      if (this.readableLength) return this.read();
      return this.#items?.remainingCount ? this.#items.next() : NO_ROW;
    } catch (error) {
      this.#handleError(error);
      return NO_ROW;
    } finally {
      this.#isUpdating = false;
    }
  }

  /** Returns true if more events may follow. */
  #handleEvent(event: ResultEvent | Outcome): boolean {
    if (event.type === 'progress') this.#emitProgress(event);
    else if (event.type === 'columns') this.#emitColumns(event);
    else if (event.type === 'chunk') this.#items = this.#unpacker!.unpackChunk(event);
    else if (event.type !== 'restarted') {
      this.#handleOutcome(event);
      return false;
    }
    return true;
  }

  #emitProgress({ state, stats, warnings }: ProgressEvent): void {
    const previousState = this.#state;
    this.#state = state ?? previousState;
    if (state !== null && !this.#hasSeenFinished) this.emit('state', state, stats);
    if (state !== null && state !== previousState) this.emit('state_change', state, stats);
    this.#hasSeenFinished ||= state === 'FINISHED';
    for (const warning of warnings) this.emit('warning', warning);
  }

  #emitColumns(event: ColumnsEvent): void {
    const output = this.#output;
    this.columns = getColumns(event, output);
    if ('typed' in output) metadataByResult.get(this)!.columns = this.columns;
    this.#unpacker =
      'parsers' in output
        ? createRowUnpacker(output, event)
        : createTextUnpacker(output, event, (payload) => this.getChunkBuffer(payload));
    this.#items = this.#unpacker.initialItems;
    this.emit('columns', this.columns);
  }

  #handleOutcome(outcome: Outcome): void {
    this.#items = undefined;
    if (outcome.type === 'end') return this.#handleSuccess();
    const format = 'parsers' in this.#output ? undefined : this.#output.format;
    // A truncated Arrow or Parquet stream must fail, so that it does not look complete.
    if (outcome.type === 'cancelled' && !isColumnar(format)) {
      markIncomplete(this, 'cancel');
      this.#releaseCursor();
      this.push(null);
      return;
    }
    const wasRead = this.#demand === 'requested' || this.#demand === 'satisfied';
    if (wasRead && format === 'arrow') return this.#failAfterTrailer(outcome.error);
    // With no reader and no listener, the error is deferred until the first read.
    if (wasRead || this.listenerCount('error')) this.destroy(outcome.error);
  }

  #failAfterTrailer(error: Error): void {
    this.#releaseCursor(error);
    this.push(createArrowTrailer());
    if (this.listenerCount('data')) {
      void waitUntilFlushed(this, this.pipedSink ?? {}).then(() => this.destroy(error));
      return;
    }
    this.#errorAfterTrailer = error;
    this.#failIfTrailerWasRead();
  }

  #failIfTrailerWasRead(): void {
    if (this.#errorAfterTrailer && !this.readableLength) this.destroy(this.#errorAfterTrailer);
  }

  #handleSuccess(): void {
    const emitSuccess = (extraFields: object): void => {
      if (this.destroyed) return;
      this.emit('success', { ...this.stats, stats: this.stats, ...extraFields });
      this.push(null);
    };
    if (this.truncated) markIncomplete(this, 'maxRows');
    this.#releaseCursor();
    if (!this.fetchInfo) return emitSuccess({});
    this.#fetchInfo(this.query_id, this.#cursor.baseUrl)
      .catch((error: unknown) => ({ error }))
      .then((info) => emitSuccess({ info }))
      .catch((error: unknown) => this.#handleError(error));
  }

  /** As in 1.0.15, an exception from a listener or a parser becomes the statement's error. */
  #handleError(thrown: unknown): void {
    const error = toError(thrown);
    this.#cursor.fail(error);
    if (this.#cursor.isReleased) this.destroy(error);
  }
}
