// Validates a client's address and authentication options, and applies their defaults.
import { userInfo } from 'node:os';
import type { ConnectionOptions } from 'node:tls';
import type { ClientOptions, Headers } from 'presto-stream-client';
import { callUserFunction, createOptionError } from '../errors.ts';
import { getGlobalProxyEnvironment } from '../native/node-http.ts';
import type { ClientSettings, Login, ResolvedHeaders, TrustedHost } from '../native/types.ts';
import {
  parseFunctionOption,
  parseEnumOption,
  parseIntegerOption,
  isEmpty,
  parseStringListOption,
  MAX_TIMEOUT_MS,
  parseObjectOption,
  parseRecordOption,
  assertKnownOptions,
  parseStringOption,
  createWrongTypeError,
} from '../validation.ts';
import { getOmittedIdentity } from './identity.ts';
import { type KerberosOption, parseKerberosOption } from './kerberos.ts';
import { parseTlsSettings } from './tls.ts';
import { isLoopback, parseAuthority } from './url.ts';

/** Offsets within a page are 32 bits wide. */
const MAX_PAGE_BYTES = 2 ** 31;
const PROXY_VARIABLES = ['HTTP_PROXY', 'HTTPS_PROXY', 'ALL_PROXY'].flatMap((name) => [name, name.toLowerCase()]);

export interface Endpoint {
  settings: ClientSettings;
  user: string;
  ssl: Readonly<ConnectionOptions> | false;
  /** The remote host that would receive credentials in cleartext, unless the user has set `ssl` explicitly. */
  cleartextTarget?: string;
  getToken?: () => unknown;
  getHeaders?: () => Promise<ResolvedHeaders>;
  oauth?: ClientOptions['oauth'];
  kerberos?: KerberosOption;
  agent?: ClientOptions['agent'];
  /** Whether requests go through `node:http`, for `agent` or for the proxy of Node's global agents. */
  usesNodeHttp: boolean;
}

/** `isDerived` is true for a client created by `with`, which has no `user` only if its credentials identify one. */
export function resolveEndpoint(options: ClientOptions, isDerived: boolean): Endpoint {
  const ssl = parseSslOption(options.ssl);
  const { host, origin } = parseAddress(options, Boolean(ssl));
  const auth = parseObjectOption('auth', options.auth);
  const explicitUser = parseStringOption('user', options.user) ?? parseStringOption('auth.user', auth?.user);
  const user = explicitUser ?? getProcessUser();
  const password = parseStringOption('password', options.password);
  if (auth && password) throw createOptionError('auth cannot be combined with password', { option: 'auth' });
  const login = auth ? parseAuthOption(auth) : password ? { user, password } : undefined;
  const [token, getToken] = splitValueOrFunction(options.token);
  const [headers, getHeaders] = splitValueOrFunction(options.headers);
  const oauth = parseObjectOption('oauth', options.oauth);
  if (oauth) {
    assertKnownOptions('oauth', oauth, ['onRedirect']);
    parseFunctionOption('oauth.onRedirect', oauth.onRedirect);
  }
  const usesToken = Boolean(token || getToken || oauth);
  if (login && usesToken)
    throw createOptionError(`${oauth ? 'oauth' : 'token'} cannot be combined with a password`, {
      option: oauth ? 'oauth' : 'token',
    });
  const kerberos = parseKerberosOption(options.kerberos);
  if (kerberos && (login || usesToken))
    throw createOptionError('kerberos cannot be combined with a password or a token', { option: 'kerberos' });

  const agent = parseObjectOption('agent', options.agent);
  if (agent && !('addRequest' in agent)) throw createWrongTypeError('agent', 'an http.Agent or an https.Agent', agent);
  if (agent && options.proxy)
    throw createOptionError('proxy cannot be combined with agent, which opens its own connections', {
      option: 'proxy',
    });

  const staticHeaders = parseRecordOption('headers', headers) ?? {};
  const proxy = parseProxyOption(options.proxy);
  const globalProxies = agent || proxy || options.proxy === false ? [] : listProxies(getGlobalProxyEnvironment());
  const proxyUrls = proxy === 'env' ? listProxies(process.env) : proxy ? [proxy] : globalProxies;
  const trustedHosts = (parseStringListOption('trustedHosts', options.trustedHosts) ?? []).map(parseTrustedHost);
  const forwardingTarget =
    proxy || globalProxies.length ? 'the proxy' : trustedHosts.find((trusted) => !isLoopback(trusted.host))?.host;
  const remoteTarget = isLoopback(host) ? forwardingTarget : origin;
  const cleartextTarget = isEmpty(options.ssl) ? remoteTarget : undefined;
  const settings: ClientSettings = {
    network: { origin, proxy, proxyUrls, tls: parseTlsSettings(ssl) },
    credentials: {
      login,
      token: parseStringOption('token', token),
      hasTokenFunction: Boolean(getToken),
      oauth: Boolean(oauth),
      kerberos: Boolean(kerberos),
      headers: staticHeaders,
      hasHeadersFunction: Boolean(getHeaders),
    },
    basePath: parseStringOption('basePath', options.basePath)?.trim() ?? '',
    trustedHosts,
    engine: parseEnumOption('engine', options.engine, ['auto', 'presto', 'trino']) ?? 'auto',
    user,
    userFromToken: (usesToken || Boolean(kerberos) || (isDerived && !password)) && !explicitUser,
    defaultUser: getProcessUser(),
    source: parseStringOption('source', options.source) ?? 'nodejs-client',
    requestTimeoutMs: parseIntegerOption('requestTimeout', options.requestTimeout, MAX_TIMEOUT_MS) || 30_000,
    retryTimeoutMs: parseIntegerOption('retryTimeout', options.retryTimeout, MAX_TIMEOUT_MS),
    maxPageBytes: parseIntegerOption('maxPageBytes', options.maxPageBytes, MAX_PAGE_BYTES) || 512 * 2 ** 20,
  };
  assertSecureHeaders(staticHeaders, cleartextTarget);
  if (login || usesToken || kerberos) assertSecureTransport(cleartextTarget);
  const resolveHeaders =
    getHeaders && ((): Promise<ResolvedHeaders> => callHeadersFunction(getHeaders, cleartextTarget));
  const usesNodeHttp = Boolean(agent) || globalProxies.length > 0;
  return {
    settings,
    user,
    ssl,
    cleartextTarget: cleartextTarget,
    getToken: getToken,
    getHeaders: resolveHeaders,
    oauth,
    kerberos,
    agent,
    usesNodeHttp,
  };
}

async function callHeadersFunction(
  getHeaders: () => unknown,
  cleartextTarget: string | undefined,
): Promise<ResolvedHeaders> {
  return callUserFunction('headers', async () => {
    const result = await getHeaders();
    const headers = parseRecordOption('headers', result) ?? {};
    assertSecureHeaders(headers, cleartextTarget);
    return { headers, omitted: getOmittedIdentity(result) };
  });
}

function assertSecureHeaders(headers: Headers, cleartextTarget: string | undefined): void {
  if (Object.keys(headers).some((name) => /^(authorization|cookie)$/i.test(name)))
    assertSecureTransport(cleartextTarget);
}

function listProxies(environment: NodeJS.ProcessEnv = {}): string[] {
  return PROXY_VARIABLES.flatMap((name) => environment[name] || []);
}

function parseAuthOption(auth: NonNullable<ClientOptions['auth']>): Login {
  const user = parseStringOption('auth.user', auth.user);
  if (!user) throw createOptionError('auth.user is required', { option: 'auth.user' });
  assertKnownOptions('auth', auth, ['user', 'password']);
  return { user, password: parseStringOption('auth.password', auth.password) ?? '' };
}

export function assertSecureTransport(cleartextTarget: string | undefined): void {
  if (cleartextTarget) {
    throw createOptionError(`credentials would be sent to ${cleartextTarget} in cleartext`, {
      option: 'ssl',
      hint: 'set ssl: true for HTTPS, or ssl: false to allow it',
    });
  }
}

function splitValueOrFunction(option: unknown): [value: unknown, getValue: (() => unknown) | undefined] {
  return typeof option === 'function' ? [undefined, option as () => unknown] : [option, undefined];
}

function parseSslOption(ssl: ClientOptions['ssl']): Endpoint['ssl'] {
  if (!ssl) return false;
  if (ssl !== true && typeof ssl !== 'object')
    throw createWrongTypeError('ssl', 'true, false or an object of TLS options', ssl);
  return Object.freeze(ssl === true ? {} : { ...ssl });
}

function parseAddress(options: ClientOptions, isSecure: boolean): { host: string; origin: string } {
  const parsed = parseAuthority(parseStringOption('host', options.host) ?? 'localhost');
  if (!parsed || parsed.port !== undefined) {
    throw createOptionError('host must be only a host name or an IP address', {
      option: 'host',
      hint: 'use port for the port, or url for a whole URL',
    });
  }
  const port = parseIntegerOption('port', options.port, 65_535) || 8080;
  return { host: parsed.host, origin: new URL(`${isSecure ? 'https' : 'http'}://${parsed.host}:${port}`).origin };
}

function parseTrustedHost(entry: string): TrustedHost {
  const parsed = parseAuthority(entry);
  if (!parsed)
    throw createOptionError('trustedHosts entries must be host or host:port, with no scheme, path or wildcard', {
      option: 'trustedHosts',
    });
  return parsed;
}

function parseProxyOption(proxy: ClientOptions['proxy']): string | undefined {
  const proxyText = parseStringOption('proxy', proxy instanceof URL ? proxy.href : proxy)?.trim();
  if (proxyText && proxyText !== 'env' && !(/^https?:\/\//i.test(proxyText) && URL.canParse(proxyText))) {
    throw createOptionError("proxy must be an http:// or https:// URL, or 'env'", { option: 'proxy' });
  }
  return proxyText;
}

function getProcessUser(): string {
  try {
    return process.env.USER || userInfo().username;
  } catch {
    // A container may run under a user id that has no name.
    return 'nodejs';
  }
}
