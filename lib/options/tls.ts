// Validates the `ssl` option, and implements the parts of TLS that only Node can supply.
// `node:tls` and `node:crypto` are loaded lazily: they are slow to load, and plain HTTP needs neither.
import type { ConnectionOptions } from 'node:tls';
import { getErrorCode, getErrorMessage, createOptionError, PrestoError, setHintFields } from '../errors.ts';
import type { TlsSettings } from '../native/types.ts';
import { parseFunctionOption, parseEnumOption, parseStringOption, createWrongTypeError } from '../validation.ts';

const loadTlsModule = (): typeof import('node:tls') => require('node:tls');
const loadCryptoModule = (): typeof import('node:crypto') => require('node:crypto');

const UNSUPPORTED_OPTIONS = [
  'secureContext',
  'sigalgs',
  'pskCallback',
  'clientCertEngine',
  'privateKeyEngine',
  'agent',
];
const TLS_VERSIONS = ['TLSv1', 'TLSv1.1', 'TLSv1.2', 'TLSv1.3'];
/** Node would use these options as the address of the request. */
const ADDRESS_OPTIONS = ['host', 'hostname', 'port', 'path'];
/** The storage server of spooled segments receives no client certificate, and is exempt from the cluster's checks. */
const CLUSTER_ONLY_OPTIONS = ['cert', 'key', 'pfx', 'crl', 'checkServerIdentity'];
const identityCheckIds = new WeakMap<object, string>();

export function parseTlsSettings(sslOption: ConnectionOptions | false): TlsSettings {
  const ssl = sslOption || {};
  const isVerificationDisabledByEnvironment = process.env.NODE_TLS_REJECT_UNAUTHORIZED === '0';
  const unsupported = UNSUPPORTED_OPTIONS.find((name) => Reflect.get(ssl, name));
  if (unsupported)
    throw createOptionError(`ssl.${unsupported} is not supported, and ignoring it would be unsafe`, {
      option: `ssl.${unsupported}`,
    });
  const key = parseKeyOption('key', ssl.key, 'pem');
  const pfx = parseKeyOption('pfx', ssl.pfx, 'buf');
  const cert = parsePemOption('cert', ssl.cert)?.join('\n');
  if (!pfx && !key !== !cert)
    throw createOptionError('ssl.cert and ssl.key must be set together', { option: cert ? 'ssl.key' : 'ssl.cert' });
  return {
    ca: parsePemOption('ca', ssl.ca),
    crl:
      parsePemOption('crl', ssl.crl)?.flatMap((pem) => pem.split(/(?<=-----END X509 CRL-----)(?=[^]*-----BEGIN)/)) ??
      [],
    cert,
    key: key?.bytes.toString(),
    pfx: pfx?.bytes.toString('base64'),
    passphrase: parseStringOption('ssl.passphrase', (pfx ?? key)?.passphrase ?? ssl.passphrase),
    servername: ssl.servername === '' ? '' : parseStringOption('ssl.servername', ssl.servername),
    acceptUnauthorized:
      ssl.rejectUnauthorized === undefined ? isVerificationDisabledByEnvironment : ssl.rejectUnauthorized === false,
    partialChain: Boolean(ssl.allowPartialTrustChain),
    ciphers: parseStringOption('ssl.ciphers', ssl.ciphers),
    curves: ssl.ecdhCurve === 'auto' ? undefined : parseStringOption('ssl.ecdhCurve', ssl.ecdhCurve),
    identityCheckId:
      ssl.checkServerIdentity &&
      getIdentityCheckId(parseFunctionOption('ssl.checkServerIdentity', ssl.checkServerIdentity)),
    ...(sslOption ? parseTlsVersions(ssl) : { withoutTls12: false, withoutTls13: false }),
  };
}

function parseTlsVersions(ssl: ConnectionOptions): { withoutTls12: boolean; withoutTls13: boolean } {
  const method = parseStringOption('ssl.secureProtocol', ssl.secureProtocol)?.replace(/(_client)?_method$/, '');
  if (method && !['TLS', 'SSLv23', 'TLSv1_2'].includes(method)) {
    throw createOptionError(`ssl.secureProtocol must allow TLS 1.2 or 1.3, got ${JSON.stringify(ssl.secureProtocol)}`, {
      option: 'ssl.secureProtocol',
    });
  }
  const min = parseEnumOption('ssl.minVersion', ssl.minVersion, TLS_VERSIONS) ?? loadTlsModule().DEFAULT_MIN_VERSION;
  const max = parseEnumOption('ssl.maxVersion', ssl.maxVersion, TLS_VERSIONS) ?? loadTlsModule().DEFAULT_MAX_VERSION;
  const { SSL_OP_NO_TLSv1_2, SSL_OP_NO_TLSv1_3 } = loadCryptoModule().constants;
  const secureOptions = ssl.secureOptions ?? 0;
  const withoutTls12 = min > 'TLSv1.2' || max < 'TLSv1.2' || Boolean(secureOptions & SSL_OP_NO_TLSv1_2);
  const withoutTls13 =
    max < 'TLSv1.3' || Boolean(method && method !== 'TLS') || Boolean(secureOptions & SSL_OP_NO_TLSv1_3);
  if (withoutTls12 && withoutTls13) {
    throw createOptionError(
      `ssl.minVersion (${min}), maxVersion (${max}) and secureOptions must allow TLS 1.2 or 1.3`,
      {
        option: 'ssl',
      },
    );
  }
  return { withoutTls12, withoutTls13 };
}

function parseBufferOption(name: string, value: unknown): Buffer {
  if (typeof value === 'string') return Buffer.from(value);
  if (!ArrayBuffer.isView(value)) throw createWrongTypeError(`ssl.${name}`, 'a string or a Buffer', value);
  return Buffer.from(value.buffer, value.byteOffset, value.byteLength);
}

function parsePemOption(name: string, value: unknown): string[] | undefined {
  return value ? [value].flat().map((item) => parseBufferOption(name, item).toString()) : undefined;
}

/** Node accepts a key or a pfx directly, in an array, or in an object with its own passphrase. */
function parseKeyOption(
  name: string,
  value: unknown,
  field: string,
): { bytes: Buffer; passphrase?: unknown } | undefined {
  const [first, ...extraEntries] = [value || []].flat() as Record<string, unknown>[];
  if (extraEntries.length)
    throw createOptionError(`ssl.${name} must have only one entry, got ${extraEntries.length + 1}`, {
      option: `ssl.${name}`,
    });
  return first && { bytes: parseBufferOption(name, first[field] ?? first), passphrase: first.passphrase };
}

function getIdentityCheckId(check: object): string {
  if (!identityCheckIds.has(check)) identityCheckIds.set(check, loadCryptoModule().randomUUID());
  return identityCheckIds.get(check)!;
}

export function getRootCertificates(): string[] {
  return loadTlsModule().getCACertificates();
}

export function hashRootCertificates(): string {
  return loadCryptoModule().hash('sha256', getRootCertificates().join());
}

/** An agent's TLS options apply to all its requests, regardless of their credentials. */
export function assertAgentHasNoCertificate(agent: object | undefined): void {
  const { cert, pfx }: ConnectionOptions = Reflect.get(Object(agent), 'options') ?? {};
  if (cert || pfx)
    throw createOptionError("the parent client's agent has a client certificate", {
      option: 'agent',
      hint: 'pass a separate agent with the new credentials',
    });
}

/** Returns the `node:https` options for one server, by the same rules as `src/transport/tls`. */
export function getRequestTlsOptions(
  ssl: ConnectionOptions,
  isCoordinator: boolean,
  isStorage: boolean,
): ConnectionOptions {
  const isExternalStorage = isStorage && !isCoordinator;
  const omittedOptions = [
    ...ADDRESS_OPTIONS,
    ...(isCoordinator ? [] : ['servername']),
    ...(isExternalStorage ? CLUSTER_ONLY_OPTIONS : []),
  ];
  const options = isExternalStorage ? { ...ssl, ca: ssl.ca && [ssl.ca, getRootCertificates()].flat() } : ssl;
  return Object.fromEntries(
    Object.entries(options).filter(([name, value]) => value !== undefined && !omittedOptions.includes(name)),
  );
}

export function verifyServerIdentity(ssl: ConnectionOptions | false, host: string, certificate: string): void {
  let cause: unknown;
  try {
    const peer = new (loadCryptoModule().X509Certificate)(Buffer.from(certificate, 'base64')).toLegacyObject();
    cause = ssl && ssl.checkServerIdentity?.(host, peer);
  } catch (error) {
    cause = error;
  }
  if (!cause) return;
  const code = String(getErrorCode(cause) ?? 'CERT_REJECTED');
  const error = new PrestoError(`ssl.checkServerIdentity rejected ${host}: ${getErrorMessage(cause)}`, { code, cause });
  throw setHintFields(error, { option: 'ssl.checkServerIdentity' });
}
