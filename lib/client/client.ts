// The `Client` class: a server address, an identity and statement defaults. It keeps no state between statements.
import type * as api from 'presto-stream-client';
import {
  parseIntegerOption,
  parseBooleanOption,
  formatValue,
  MAX_TIMEOUT_MS,
  parseObjectOption,
  createWrongTypeError,
} from '../validation.ts';
import { captureCallStack, getErrorMessage, createOptionError, createPrestoError, setCallStack } from '../errors.ts';
import { ClientHandle } from '../native/client.ts';
import { moveToBuffer } from '../native/payload.ts';
import type { RequestSpec } from '../native/types.ts';
import { handleCallback } from '../options/callbacks.ts';
import { resolveEndpoint } from '../options/endpoint.ts';
import { deriveOptions } from '../options/identity.ts';
import { validateOptionNames } from '../options/names.ts';
import { EMPTY_SESSION_STATE, parseSessionOverrides, applySessionOverrides } from '../options/session.ts';
import { parseJsonParserOption } from '../options/output.ts';
import { parsePollIntervalOption, parseSharedOptions } from '../options/statement.ts';
import { expandUrl } from '../options/url.ts';
import { CloseScope } from './close-scope.ts';
import { fallBackIfNotFound, queryRuntimeCluster, queryRuntimeNodes } from './cluster.ts';
import { DirectDispatcher, getCurrentState } from './direct-dispatcher.ts';
import { applyReadOnlyOption, type ClientContext } from './dispatcher.ts';
import { Runner } from './runner.ts';
import { Session } from './session.ts';
import { SessionDispatcher } from './session-dispatcher.ts';
import { SessionQueue } from './session-queue.ts';

/** Passes the parent's scope from `with` to the constructor. */
const parentScopes = new WeakMap<object, CloseScope>();

export class Client extends Runner implements api.Client<boolean> {
  catalog: string;
  schema: string;
  pollInterval: number;
  jsonParser: api.JsonParser;
  objectMode: boolean;
  readonly #context: ClientContext;
  #closePromise?: Promise<void>;

  constructor(optionsOrUrl?: api.ClientOptions | string | URL) {
    const dispatcher = new DirectDispatcher();
    super(dispatcher);
    const explicitOptions =
      typeof optionsOrUrl === 'string' || optionsOrUrl instanceof URL
        ? { url: optionsOrUrl }
        : parseObjectOption('the options', optionsOrUrl);
    const parentScope = explicitOptions && parentScopes.get(explicitOptions);
    if (explicitOptions && !parentScope) validateOptionNames('new Client()', explicitOptions);
    const options = expandUrl(explicitOptions ?? {});
    const endpoint = resolveEndpoint(options, Boolean(parentScope));
    const initialState = applySessionOverrides(EMPTY_SESSION_STATE, parseSessionOverrides(options));
    this.catalog = initialState.catalog ?? 'hive';
    this.schema = initialState.schema ?? 'default';
    this.pollInterval = parsePollIntervalOption(options.pollInterval);
    this.jsonParser = parseJsonParserOption(options.jsonParser);
    this.objectMode = parseBooleanOption('objectMode', options.objectMode) ?? false;
    this.#context = {
      client: this,
      endpoint,
      options,
      explicitOptions: { ...options, user: endpoint.user, ...explicitOptions },
      shared: parseSharedOptions(options, endpoint),
      timeout: parseIntegerOption('statementTimeout', options.statementTimeout, MAX_TIMEOUT_MS),
      clientHandle: new ClientHandle(
        endpoint.settings,
        endpoint.usesNodeHttp,
        handleCallback.bind(undefined, endpoint),
      ),
      scope: new CloseScope(parentScope),
      initialState,
      fetchInfo: async (queryId, baseUrl) => this.#getJson(getQueryPath(queryId), baseUrl),
    };
    dispatcher.context = this.#context;
  }

  get ssl(): api.Client['ssl'] {
    return this.#context.endpoint.ssl;
  }

  status(queryId: string): Promise<unknown> {
    return this.#context.fetchInfo(queryId);
  }

  async kill(queryId: string): Promise<void> {
    await this.#sendRequest({ method: 'DELETE', path: getQueryPath(queryId), baseUrl: undefined });
  }

  nodes(failed = false): Promise<unknown[]> {
    const nodesRequest = this.#getJson<unknown[]>(failed ? '/v1/node/failed' : '/v1/node');
    return fallBackIfNotFound(nodesRequest, () => queryRuntimeNodes(this, failed));
  }

  cluster(): Promise<unknown> {
    return fallBackIfNotFound(this.#getJson('/v1/cluster'), () => queryRuntimeCluster(this));
  }

  async ping(): Promise<void> {
    await this.query('SELECT 1');
  }

  session(options?: api.NewSessionOptions): Session {
    const explicitOptions = parseObjectOption('the options', options) ?? {};
    validateOptionNames('session()', explicitOptions);
    const state = applySessionOverrides(getCurrentState(this.#context), parseSessionOverrides(explicitOptions));
    const context = applyReadOnlyOption(this.#context, parseBooleanOption('readOnly', explicitOptions.readOnly));
    return new Session(new SessionDispatcher(context, new SessionQueue(context, state)));
  }

  transaction<T>(
    callback: (transaction: api.Session<boolean>) => T | Promise<T>,
    options?: api.TransactionOptions,
  ): Promise<T> {
    return this.session().transaction(callback, options);
  }

  with(changes: api.ClientOptions): Client {
    if (!parseObjectOption('the options', changes))
      throw createWrongTypeError('the argument of with()', 'an object', changes);
    validateOptionNames('with()', changes);
    const { catalog, schema, pollInterval, jsonParser, objectMode } = this;
    const { options, endpoint, scope, shared } = this.#context;
    const user = endpoint.settings.userFromToken ? undefined : endpoint.user;
    const currentOptions = { ...options, user, catalog, schema, pollInterval, jsonParser, objectMode };
    const derivedOptions = deriveOptions(currentOptions, changes);
    if (shared.readOnly) derivedOptions.readOnly = true;
    parentScopes.set(derivedOptions, scope);
    return new Client(derivedOptions);
  }

  close(): Promise<void> {
    const { scope, clientHandle } = this.#context;
    this.#closePromise ??= scope.close().then(() => clientHandle.close());
    return this.#closePromise;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async #getJson<T>(path: string, baseUrl?: string): Promise<T> {
    const body = await this.#sendRequest({ method: 'GET', path, baseUrl });
    try {
      return parseJsonParserOption(this.jsonParser).parse(body);
    } catch (cause) {
      throw createPrestoError('MALFORMED_REPLY', `malformed response from the server: ${getErrorMessage(cause)}`, {
        cause,
      });
    }
  }

  /** Sends one request that belongs to no statement, and returns the response body. */
  async #sendRequest(spec: RequestSpec): Promise<string> {
    const { scope, clientHandle } = this.#context;
    const callStack = captureCallStack();
    scope.throwIfClosed();
    const { promise, resolve, reject } = Promise.withResolvers<string>();
    const operation = clientHandle.sendRequest(spec, (event) => {
      if (event.type === 'chunk') resolve(moveToBuffer(event.payload).toString());
      if (event.type === 'failed') reject(setCallStack(callStack, event.error));
    });
    using _registration = scope.addTask(async (createError) => {
      operation.stop();
      reject(setCallStack(callStack, createError()));
    });
    return await promise;
  }
}

function getQueryPath(queryId: unknown): string {
  if (typeof queryId !== 'string' || !/^\w[\w.-]*$/.test(queryId))
    throw createOptionError(`queryId must contain only letters, digits and underscores, got ${formatValue(queryId)}`);
  return `/v1/query/${queryId}`;
}
