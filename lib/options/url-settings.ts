// Converts the query parameters of a JDBC or SQLAlchemy URL to client options.
import { readFileSync } from 'node:fs';
import type { ConnectionOptions } from 'node:tls';
import type { ClientOptions } from 'presto-stream-client';

export interface UrlSettings extends ClientOptions {
  ssl?: boolean;
  /** How the server's certificate is verified. Its presence implies TLS, unless `ssl` is false. */
  tls?: ConnectionOptions;
}

/** Returns undefined, or throws, for an invalid value. */
type SettingParser = (value: string) => UrlSettings | undefined;

const TLS_BY_VERIFICATION = new Map<string, ConnectionOptions>([
  ['FULL', {}],
  ['CA', { checkServerIdentity: () => undefined }],
  ['NONE', { rejectUnauthorized: false }],
]);

const SETTING_PARSERS: Record<string, SettingParser> = {
  user: (user) => ({ user }),
  password: (password) => ({ password }),
  accessToken: (token) => ({ token }),
  source: (source) => ({ source }),
  timezone: (timezone) => ({ timezone }),
  catalog: (catalog) => ({ catalog }),
  schema: (schema) => ({ schema }),
  clientTags: (tags) => ({ clientTags: tags.split(',') }),
  client_tags: (json) => ({ clientTags: JSON.parse(json) }),
  sessionProperties: parseJdbcProperties,
  session_properties: (json) => ({ session: JSON.parse(json) }),
  SSL: (value) => (/^(true|false)$/i.test(value) ? { ssl: /^true$/i.test(value) } : undefined),
  http_scheme: (value) => (/^https?$/.test(value) ? { ssl: value === 'https' } : undefined),
  SSLVerification: parseJdbcVerification,
  verify: parsePythonVerification,
};

export const URL_SETTING_NAMES = Object.keys(SETTING_PARSERS);

/** Returns undefined for an unknown name or an invalid value. */
export function parseUrlSetting(name: string, value: string): UrlSettings | undefined {
  const knownName = URL_SETTING_NAMES.find((candidate) => candidate.toLowerCase() === name.toLowerCase());
  try {
    return knownName ? SETTING_PARSERS[knownName](value) : undefined;
  } catch {
    // The message of the error quotes the value, which may be a secret.
    return undefined;
  }
}

/** The format is `name:value;name:value`. */
function parseJdbcProperties(text: string): UrlSettings | undefined {
  const pairs = text.split(';').filter((pair) => pair.trim());
  const entries = pairs.map((pair) =>
    /^([^:]+):(.*)$/
      .exec(pair)
      ?.slice(1)
      .map((part) => part.trim()),
  );
  return entries.every((entry) => entry !== undefined) ? { session: Object.fromEntries(entries) } : undefined;
}

function parseJdbcVerification(mode: string): UrlSettings | undefined {
  const tls = TLS_BY_VERIFICATION.get(mode.toUpperCase());
  return tls && { tls };
}

/** `value` is a boolean, or the path of a certificate authority's file as a JSON string. */
function parsePythonVerification(value: string): UrlSettings | undefined {
  if (/^(true|false)$/i.test(value)) return parseJdbcVerification(/^true$/i.test(value) ? 'FULL' : 'NONE');
  const path = JSON.parse(value);
  return typeof path === 'string' ? { tls: { ca: readFileSync(path) } } : undefined;
}
