// Represents a client's identity as one value, and decides which parts a client created by `with` inherits.
import type { ConnectionOptions } from 'node:tls';
import { types } from 'node:util';
import type { ClientOptions, Headers } from 'presto-stream-client';
import { isEmpty, parseRecordOption } from '../validation.ts';
import { createOptionError } from '../errors.ts';
import type { OmittedIdentity } from '../native/types.ts';
import { parseSessionOverrides } from './session.ts';
import { assertAgentHasNoCertificate } from './tls.ts';
import { expandUrl } from './url.ts';

const LOGIN_OPTIONS = ['password', 'auth', 'token', 'oauth', 'kerberos'] as const;
const LOGIN_HEADER = /^(authorization|cookie)$/i;
const USER_HEADER = /^x-(presto|trino)-user$/i;
const IDENTITY_HEADER = /^(authorization|cookie|x-(presto|trino)-((original-)?(user|roles?)|extra-credential))$/i;

/** Cookies are also part of an identity, but are never inherited. `deriveHeaders` handles the identity headers. */
interface Identity extends Pick<ClientOptions, (typeof LOGIN_OPTIONS)[number] | 'user' | 'roles' | 'extraCredentials'> {
  certificate?: Pick<ConnectionOptions, 'cert' | 'key' | 'pfx' | 'passphrase'>;
}

/** Which part of an identity some options or headers replace. */
type IdentityChange = 'none' | 'user' | 'login';

/** How `with` has derived an identity from its options. A `headers` function can change more, for each request. */
interface Derivation {
  change: IdentityChange;
  hasOwnUser: boolean;
  /** The inherited parts that no option has replaced. */
  inherited: Identity;
}

const EMPTY_OMITTED_IDENTITY: OmittedIdentity = {
  user: false,
  authorization: false,
  certificateAndKerberos: false,
  roles: {},
  extraCredentials: {},
};
/** Keyed by the result of a derived `headers` function. */
const omittedByResult = new WeakMap<object, OmittedIdentity>();

/** Returns what a request must omit if its `headers` function has returned `result`. */
export function getOmittedIdentity(result: unknown): OmittedIdentity {
  return omittedByResult.get(Object(result)) ?? EMPTY_OMITTED_IDENTITY;
}

/**
 * Returns the options of `client.with(changes)`. `parent.user` is undefined if the server derives it from the
 * credentials.
 */
export function deriveOptions(parent: ClientOptions, changes: ClientOptions): ClientOptions {
  validateChanges(changes);
  const [parentIdentity, parentSettings] = splitIdentity(parent);
  const [own, ownSettings] = splitIdentity(expandUrl(changes));
  const ownHeaders = typeof changes.headers === 'function' ? {} : (parseRecordOption('headers', changes.headers) ?? {});
  const headerUser = Object.entries(ownHeaders).find(([name]) => USER_HEADER.test(name))?.[1];
  if (headerUser) own.user ??= headerUser;

  let change: IdentityChange = own.user && own.user !== parent.user ? 'user' : 'none';
  if (own.certificate || LOGIN_OPTIONS.some((name) => own[name]) || findChange(ownHeaders) === 'login')
    change = 'login';
  if (change === 'login' && !changes.agent) assertAgentHasNoCertificate(parent.agent);

  const inherited = selectInherited(parentIdentity, own, change);
  // An explicit `ssl` option replaces all of the parent's TLS options.
  if (!isEmpty(changes.ssl)) delete inherited.certificate;
  const { certificate, ...identity } = { ...inherited, ...own };
  const options = { ...parentSettings, ...ownSettings, ...identity };
  if (certificate) options.ssl = { ...Object(options.ssl), ...certificate };
  const derivation = { change, hasOwnUser: Boolean(own.user), inherited: omitKeys(inherited, Object.keys(own)) };
  return { ...options, headers: deriveHeaders(parent.headers, changes.headers, derivation) };
}

function validateChanges(changes: ClientOptions): void {
  // A call whose user or token is missing must not run with the parent's identity.
  for (const name of ['user', ...LOGIN_OPTIONS] as const) {
    const value = changes[name];
    const isBlank = !value || (name === 'user' && typeof value === 'string' && !value.trim());
    if (name in changes && isBlank) throw createOptionError(`with() was given an empty ${name}`, { option: name });
  }
  if (typeof changes.headers === 'object') assertNoEmptyIdentityHeader(changes.headers);
  const ssl: ConnectionOptions = Object(changes.ssl);
  if (('cert' in ssl || 'pfx' in ssl) && !ssl.cert && !ssl.pfx)
    throw createOptionError('with() was given an empty client certificate in ssl', { option: 'ssl' });
  const addressOption = (['url', 'host', 'port'] as const).find((name) => !isEmpty(changes[name]));
  if (addressOption)
    throw createOptionError(`with() cannot change ${addressOption}`, {
      option: addressOption,
      hint: 'create a new Client for another server',
    });
}

function assertNoEmptyIdentityHeader(headers: unknown): void {
  const entries = types.isMap(headers) ? (headers as Map<string, unknown>) : Object.entries(headers ?? {});
  for (const [name, value] of entries) {
    if (isEmpty(value) && (USER_HEADER.test(name) || LOGIN_HEADER.test(name)))
      throw createOptionError(`with() was given an empty ${name} header`, { option: 'headers' });
  }
}

/** Returns the identity in `options`, and the other options. Neither has empty values. */
function splitIdentity(options: ClientOptions): [Identity, ClientOptions] {
  const { user, password, auth, token, oauth, kerberos, roles, extraCredentials, ...settings } = options;
  const identity: Identity = { user, password, auth, token, oauth, kerberos, roles, extraCredentials };
  if (typeof settings.ssl === 'object' && (settings.ssl?.cert || settings.ssl?.pfx)) {
    const { cert, key, pfx, passphrase, ...ssl } = settings.ssl;
    identity.certificate = { cert, key, pfx, passphrase };
    settings.ssl = ssl;
  }
  return [omitEmpty(identity), omitEmpty(settings)];
}

function selectInherited(parent: Identity, own: Identity, change: IdentityChange): Identity {
  if (change === 'none') return { ...parent };
  // These credentials authenticate a service that may impersonate other users.
  if (change === 'user')
    return omitEmpty({ auth: parent.auth, kerberos: parent.kerberos, certificate: parent.certificate });
  // A password needs a user.
  return own.password ? omitEmpty({ user: parent.user }) : {};
}

function findChange(headers: Headers): IdentityChange {
  const names = Object.keys(headers);
  if (names.some((name) => LOGIN_HEADER.test(name))) return 'login';
  return names.some((name) => USER_HEADER.test(name)) ? 'user' : 'none';
}

function mergeHeaders(parentResult: unknown, ownResult: unknown, derivation: Derivation): Headers {
  assertNoEmptyIdentityHeader(ownResult);
  const own = parseRecordOption('headers', ownResult) ?? {};
  const parentEntries = Object.entries(parseRecordOption('headers', parentResult) ?? {});
  const replacesUserHeader = derivation.hasOwnUser && parentEntries.some(([name]) => USER_HEADER.test(name));
  const keepsIdentity = derivation.change === 'none' && findChange(own) === 'none' && !replacesUserHeader;
  const inherited = parentEntries.filter(([name]) => keepsIdentity || !IDENTITY_HEADER.test(name));
  const entries = [...inherited, ...Object.entries(own)];
  const merged = Object.fromEntries(entries.map(([name, value]) => [name.toLowerCase(), value]));
  omittedByResult.set(merged, computeOmitted(getOmittedIdentity(parentResult), findChange(own), derivation));
  return merged;
}

/**
 * `headersChange` is the part of the identity that this client's headers replace. The parent's omissions are preserved.
 */
function computeOmitted(
  omittedByParent: OmittedIdentity,
  headersChange: IdentityChange,
  derivation: Derivation,
): OmittedIdentity {
  const { change, hasOwnUser, inherited } = derivation;
  if (change === 'login') return EMPTY_OMITTED_IDENTITY;
  if (headersChange === 'none') return { ...omittedByParent, user: omittedByParent.user && !hasOwnUser };
  const hasPersonalLogin = Boolean(inherited.password || inherited.token || inherited.oauth);
  return {
    user: !hasOwnUser,
    authorization: headersChange === 'login' || hasPersonalLogin || omittedByParent.authorization,
    certificateAndKerberos: headersChange === 'login' || omittedByParent.certificateAndKerberos,
    roles: parseSessionOverrides({ roles: inherited.roles }).roles,
    extraCredentials: parseRecordOption('extraCredentials', inherited.extraCredentials) ?? {},
  };
}

function deriveHeaders(
  parentHeaders: ClientOptions['headers'],
  ownHeaders: ClientOptions['headers'],
  derivation: Derivation,
): ClientOptions['headers'] {
  if (typeof parentHeaders !== 'function' && typeof ownHeaders !== 'function')
    return mergeHeaders(parentHeaders, ownHeaders, derivation);
  // Calling from a promise prevents a long chain of derived clients from overflowing the stack.
  const evaluateHeaders = (headers: ClientOptions['headers']): unknown =>
    typeof headers === 'function' ? Promise.resolve().then(headers) : headers;
  return async () => mergeHeaders(await evaluateHeaders(parentHeaders), await evaluateHeaders(ownHeaders), derivation);
}

function omitEmpty<T extends object>(object: T): T {
  return Object.fromEntries(Object.entries(object).filter(([, value]) => !isEmpty(value))) as T;
}

function omitKeys(identity: Identity, keys: string[]): Identity {
  return Object.fromEntries(Object.entries(identity).filter(([key]) => !keys.includes(key)));
}
