// Wraps a client's settings and credentials in Rust, and starts the operations that use them.
import { getAddon } from './addon.ts';
import type { Bridge, NativeClient } from './binding.js';
import { convertNativeException } from './errors.ts';
import { isHttpIntercepted } from './node-http.ts';
import { type CallbackHandler, Operation, type OperationEvent } from './operation.ts';
import type { ClientSettings, HttpStack, RequestSpec, StatementSpec } from './types.ts';

export class ClientHandle {
  readonly #addonClient: NativeClient;
  readonly #usesNodeHttp: boolean;
  readonly #handleCallback: CallbackHandler;

  constructor(settings: ClientSettings, usesNodeHttp: boolean, handleCallback: CallbackHandler) {
    this.#usesNodeHttp = usesNodeHttp;
    this.#handleCallback = handleCallback;
    const addon = getAddon();
    try {
      this.#addonClient = new addon.NativeClient(JSON.stringify(settings));
    } catch (error) {
      throw convertNativeException(error);
    }
  }

  executeStatement(spec: StatementSpec, onEvent: (event: OperationEvent) => void): Operation {
    return this.#startOperation('executeStatement', spec, onEvent);
  }

  /** Sends one request that belongs to no statement. The response body arrives as a chunk event. */
  sendRequest(spec: RequestSpec, onEvent: (event: OperationEvent) => void): Operation {
    return this.#startOperation('sendRequest', spec, onEvent);
  }

  close(): void {
    this.#addonClient.close();
  }

  #startOperation(
    method: 'executeStatement' | 'sendRequest',
    spec: object,
    onEvent: (event: OperationEvent) => void,
  ): Operation {
    // Check on every call, because a mocking library may be loaded after the client was created.
    const httpStack: HttpStack = isHttpIntercepted() ? 'stubbed' : this.#usesNodeHttp ? 'node' : 'native';
    const startNative = (bridge: Bridge, id: number): void =>
      bridge[method](id, this.#addonClient, JSON.stringify(httpStack), JSON.stringify(spec));
    return new Operation(startNative, httpStack, this.#handleCallback, onEvent);
  }
}
