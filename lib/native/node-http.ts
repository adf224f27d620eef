// Sends a request from Rust through `node:http`. Rust still controls its content, its destination and retries.
// The HTTP modules are loaded lazily: they are slow to load, and a mocking library may patch them later.
import type { ClientRequest, IncomingMessage } from 'node:http';
import type { RequestOptions } from 'node:https';
import { clearTimeout, setTimeout } from 'node:timers';
import { types } from 'node:util';
import { getErrorCode, getErrorMessage } from '../errors.ts';
import type { NodeOutcome, NodeRequest } from './types.ts';

/** Each session property and prepared statement is a separate header. */
const MAX_HEADER_BYTES = 2 ** 20;

const loadHttpModule = (): typeof import('node:http') => require('node:http');

/**
 * Returns true if a library such as nock or msw intercepts requests. Tracers, which wrap only `http.request`, do not.
 */
export function isHttpIntercepted(): boolean {
  const { ClientRequest, OutgoingMessage } = loadHttpModule();
  const isReplaced = types.isProxy(ClientRequest) || Object.getPrototypeOf(ClientRequest) !== OutgoingMessage;
  // nock 15 intercepts sockets instead, and is detectable only through this registry.
  return isReplaced || Reflect.get(globalThis, '__MSW_INTERCEPTORS_REGISTRY')?.size > 0;
}

/** Returns the proxy variables that `node:http` follows, as under `NODE_USE_ENV_PROXY=1`. */
export function getGlobalProxyEnvironment(): NodeJS.ProcessEnv | undefined {
  return Reflect.get(loadHttpModule().globalAgent, 'options')?.proxyEnv;
}

type HttpResult = { value: NodeOutcome; bytes?: Buffer };

export async function sendRequest(
  nodeRequest: NodeRequest,
  options: RequestOptions,
  signal: AbortSignal,
): Promise<HttpResult> {
  const { method, url, headers, body, idleTimeoutMs, maxBytes } = nodeRequest;
  let request: ClientRequest | undefined;
  let idleTimer: NodeJS.Timeout | undefined;
  const resultPromise = new Promise<HttpResult>((resolve, reject) => {
    // Node's `timeout` option starts only after the agent has assigned a socket.
    const timer = setTimeout(() => resolve({ value: { outcome: 'timedOut' } }), idleTimeoutMs);
    idleTimer = timer;
    signal.addEventListener('abort', () => reject(signal.reason));
    const { request: send }: typeof import('node:https') = url.startsWith('https:')
      ? require('node:https')
      : loadHttpModule();
    request = send(url, { ...options, method, headers: groupHeadersByName(headers), maxHeaderSize: MAX_HEADER_BYTES });
    const onClose = (): void => reject(new Error('the connection closed without a response'));
    request.on('error', reject).on('close', onClose);
    request.on('response', (response) => {
      const chunks: Buffer[] = [];
      const startTimeMs = performance.now();
      let bodyBytes = 0;
      request!.off('close', onClose);
      response.on('data', (chunk: Buffer) => {
        timer.refresh();
        bodyBytes += chunk.length;
        if (bodyBytes > maxBytes) resolve({ value: { outcome: 'tooLarge' } });
        else chunks.push(chunk);
      });
      response
        .on('error', reject)
        .on('end', () =>
          resolve({ value: createResponseOutcome(response, startTimeMs), bytes: Buffer.concat(chunks) }),
        );
    });
    // Pass a Buffer, because with a string body Node would also encode the headers as UTF-8.
    request.end(body === null ? undefined : Buffer.from(body));
  });
  const result = await resultPromise.catch((error: unknown): HttpResult => ({
    value: {
      outcome: 'failed',
      code: getErrorCode(error)?.toString(),
      message: getErrorMessage(error),
      wasConnected: ['read', 'write'].includes(Object(error).syscall),
    },
  }));
  clearTimeout(idleTimer);
  if (!result.bytes) request?.destroy();
  return result;
}

function groupHeadersByName(pairs: [string, string][]): Record<string, string | string[]> {
  const headers = new Map<string, string | string[]>();
  for (const [name, value] of pairs) headers.set(name, headers.has(name) ? [headers.get(name)!, value].flat() : value);
  return Object.fromEntries(headers);
}

function createResponseOutcome({ statusCode, rawHeaders }: IncomingMessage, startTimeMs: number): NodeOutcome {
  const headers = rawHeaders.flatMap((name, index): [string, string][] =>
    index % 2 ? [] : [[name, String(rawHeaders[index + 1])]],
  );
  return { outcome: 'response', status: statusCode!, headers, transferMs: performance.now() - startTimeMs };
}
