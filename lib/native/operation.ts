// The JavaScript handle of a statement or request in Rust. All operations share one bridge, which closes with the last.
import { AsyncResource } from 'node:async_hooks';
import { debuglog } from 'node:util';
import { toError } from '../errors.ts';
import { getAddon } from './addon.ts';
import type { Bridge } from './binding.js';
import { convertNativeError } from './errors.ts';
import type { Payload } from './payload.ts';
import type { ChannelMessage, Chunk, HttpStack, CallbackRequest, LoadEvent, StatementEvent } from './types.ts';

export type ChunkEvent = { type: 'chunk'; payload: Payload } & Chunk;

/** A `StatementEvent` with its payload attached and its errors converted to `Error` objects. */
export type OperationEvent =
  | Exclude<StatementEvent, { type: 'chunk' | 'failed' | 'settled' }>
  | ChunkEvent
  | LoadEvent
  | { type: 'failed'; error: Error; mayHaveCommitted: boolean }
  | { type: 'settled'; cancelError: Error | null };

/** Handles a callback request from Rust. `signal` aborts if Rust cancels the request. */
export type CallbackHandler = (
  request: CallbackRequest,
  signal: AbortSignal,
) => Promise<{ value: unknown; bytes?: Buffer }>;

const debugLog = debuglog('presto-stream-client');
const operations = new Map<number, Operation>();
let lastId = 0;
let eventLoopRefCount = 0;
let sharedBridge: Bridge | undefined;

function openBridge(): Bridge {
  if (!sharedBridge) {
    sharedBridge = new (getAddon().Bridge)((id, json, payload) => {
      const operation = operations.get(id);
      operation?.runInAsyncScope(() => operation.dispatchMessage(JSON.parse(json), payload));
    }, Boolean(debugLog.enabled));
    process.on('beforeExit', stopNodeHttpOperations).on('exit', closeBridge);
  }
  return sharedBridge;
}

/** Called on `beforeExit`, because during `exit` only Rust's HTTP stack can still send a cancellation. */
function stopNodeHttpOperations(): void {
  for (const operation of operations.values()) if (operation.httpStack !== 'native') operation.stopBeforeExit();
}

/** Test runners report a bridge that is left open as a leaked handle. */
function closeBridge(): void {
  process.off('beforeExit', stopNodeHttpOperations).off('exit', closeBridge);
  sharedBridge?.close();
  sharedBridge = undefined;
}

export class Operation {
  readonly httpStack: HttpStack;
  readonly #id = ++lastId;
  readonly #bridge = openBridge();
  readonly #asyncResource = new AsyncResource('presto-stream-client', { requireManualDestroy: true });
  readonly #onEvent: (event: OperationEvent) => void;
  /** Undefined for an operation that makes no request. */
  readonly #handleCallback?: CallbackHandler;
  readonly #pendingCallbacks = new Map<number, AbortController>();
  #hasEventLoopRef = false;
  #delaysExit = false;
  #callbackError?: Error;

  constructor(
    startNative: (bridge: Bridge, id: number) => void,
    httpStack: HttpStack,
    handleCallback: CallbackHandler | undefined,
    onEvent: (event: OperationEvent) => void,
  ) {
    this.httpStack = httpStack;
    this.#onEvent = onEvent;
    this.#handleCallback = handleCallback;
    operations.set(this.#id, this);
    try {
      startNative(this.#bridge, this.#id);
    } catch (error) {
      this.#close();
      throw error;
    }
    this.setEventLoopRef(true);
  }

  /** Sets whether the operation keeps the process alive. A closed operation never does. */
  setEventLoopRef(isRefRequested: boolean): void {
    const hasRef = (isRefRequested || this.#delaysExit) && operations.has(this.#id);
    if (hasRef === this.#hasEventLoopRef) return;
    this.#hasEventLoopRef = hasRef;
    eventLoopRefCount += hasRef ? 1 : -1;
    // Only the first reference and the last release change the bridge.
    if (eventLoopRefCount === (hasRef ? 1 : 0)) this.#bridge.setEventLoopRef(hasRef);
  }

  grantCredit(chunkCount: number): void {
    this.#bridge.grantCredit(this.#id, chunkCount);
  }

  requestRawPages(): void {
    this.#bridge.requestRawPages(this.#id);
  }

  discardRows(): void {
    this.#bridge.discardRows(this.#id);
  }

  stop(): void {
    this.#bridge.stopOperation(this.#id);
  }

  stopBeforeExit(): void {
    this.#delaysExit = true;
    this.setEventLoopRef(true);
    this.stop();
  }

  /** Runs `callback` in the AsyncLocalStorage context of the call that started the operation. */
  runInAsyncScope(callback: () => void): void {
    this.#asyncResource.runInAsyncScope(callback);
  }

  dispatchMessage(message: StatementEvent | LoadEvent | ChannelMessage, payload: Payload | null): void {
    switch (message.type) {
      case 'log':
        return debugLog('%s', message.line);
      case 'invokeCallback':
        void this.#runCallback(message.requestId, message.request);
        return;
      case 'cancelCallback':
        return this.#pendingCallbacks.get(message.requestId)?.abort();
      case 'chunk':
        return this.#onEvent({ type: 'chunk', rowCount: message.rowCount, file: message.file, payload: payload! });
      case 'failed': {
        const callbackError = message.error.code === 'CALLBACK_FAILED' ? this.#callbackError : undefined;
        return this.#onEvent({ ...message, error: callbackError ?? convertNativeError(message.error) });
      }
      case 'closed':
        this.#close();
        return this.#onEvent(message);
      case 'settled':
        return this.#onEvent({
          ...message,
          cancelError: message.cancelError && convertNativeError(message.cancelError),
        });
      default:
        return this.#onEvent(message);
    }
  }

  #close(): void {
    operations.delete(this.#id);
    this.setEventLoopRef(false);
    this.#asyncResource.emitDestroy();
    if (!operations.size) closeBridge();
  }

  async #runCallback(requestId: number, request: CallbackRequest): Promise<void> {
    const abortController = new AbortController();
    this.#pendingCallbacks.set(requestId, abortController);
    try {
      const { value, bytes } = await this.#handleCallback!(request, abortController.signal);
      this.#bridge.resolveCallback(requestId, JSON.stringify(value ?? null), bytes);
    } catch (error) {
      this.#callbackError = toError(error);
      this.#bridge.resolveCallback(requestId);
    }
    this.#pendingCallbacks.delete(requestId);
  }
}
