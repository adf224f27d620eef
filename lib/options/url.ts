// Parses host names and the `url` option, including the URL forms of the engines' other tools.
import type { ClientOptions } from 'presto-stream-client';
import { createOptionError } from '../errors.ts';
import { isEmpty, parseStringOption } from '../validation.ts';
import { parseSessionOverrides } from './session.ts';
import { parseUrlSetting, URL_SETTING_NAMES, type UrlSettings } from './url-settings.ts';

const URL_FORMS = 'https://user@host:port/catalog/schema, host:port, trino://host or jdbc:trino://host';
const SCHEME = /^(?:(https?)|(?:jdbc:)?(?:trino|presto)):\/\//i;
const JSON_SETTING = /^\??(client_tags|session_properties|verify)=/i;
const ESCAPE_HINT = 'encode / ? # @ % in a password as %2F %3F %23 %40 %25';
/** Matches a web UI path, and captures any gateway prefix. */
const WEB_UI_PATH = /^(.*?)\/ui\//;

/** The message never includes the URL, which may contain a password. */
function createUrlError(problem: string, hint?: string): TypeError {
  return createOptionError(`url must look like ${URL_FORMS}, but ${problem}`, { option: 'url', hint });
}

/** Replaces `url` with the equivalent options. Explicit options take precedence. */
export function expandUrl({ url, ...options }: ClientOptions): ClientOptions {
  const input = parseStringOption('url', url instanceof URL ? url.href : url)?.trim();
  if (!input) return options;
  const [prefix = '', httpScheme] = SCHEME.exec(input) ?? [];
  const rest = input.slice(prefix.length);
  if (!prefix && /^[^/@]*:\/|^jdbc:/i.test(rest)) throw createUrlError('its scheme is not supported');
  // This scheme has no default port, so the parser preserves an explicit one.
  const parsed = URL.parse(`any://${rest}`);
  if (!parsed) throw createUrlError('its host or port is invalid', ESCAPE_HINT);
  if (!parsed.hostname) throw createUrlError('it has no host');
  if (/@/.test(parsed.pathname + parsed.hash) || (httpScheme && parsed.search.includes('@'))) {
    throw createUrlError('it has an @ after the host', ESCAPE_HINT);
  }
  const basePath = httpScheme || !prefix ? WEB_UI_PATH.exec(parsed.pathname.replace(/^\/ui$/, '/ui/'))?.[1] : undefined;
  const isWebUi = basePath !== undefined;
  const { ssl, tls, ...urlOptions }: UrlSettings = isWebUi ? { basePath } : parsePathAndSettings(parsed, !httpScheme);
  const isSecure = httpScheme ? httpScheme.toLowerCase() === 'https' : (ssl ?? (Boolean(tls) || parsed.port === '443'));
  // An explicit property overrides only the URL's property of the same name.
  if (urlOptions.session) {
    const { properties } = parseSessionOverrides({ session: options.session });
    options.session = { ...parseSessionOverrides(urlOptions).properties, ...properties };
  }
  const tlsOptions = tls && Object.keys(tls).length ? tls : true;
  return {
    host: parsed.hostname,
    port: parsed.port || (isSecure ? 443 : httpScheme ? 80 : 8080),
    // Only an explicit http:// permits sending a password in cleartext.
    ssl: isSecure ? tlsOptions : httpScheme && !isWebUi ? false : undefined,
    user: decodeUrlComponent(parsed.username),
    password: decodeUrlComponent(parsed.password),
    ...urlOptions,
    ...Object.fromEntries(Object.entries(options).filter(([, value]) => !isEmpty(value))),
  };
}

function parsePathAndSettings(url: URL, allowsSettings: boolean): UrlSettings {
  const pathOptions = parseCatalogAndSchema(url);
  const settings = parseUrlParameters(url, allowsSettings);
  for (const name of ['catalog', 'schema'] as const) {
    if (pathOptions[name] && settings[name] && pathOptions[name] !== settings[name])
      throw createUrlError(`its path and its setting ${name} differ`);
  }
  return { ...pathOptions, ...settings };
}

function parseCatalogAndSchema({ pathname }: URL): UrlSettings {
  const path = pathname.split('/').filter(Boolean);
  if (path.length > 2 || path[0] === 'v1') {
    throw createUrlError('its path is not a catalog and schema', "a gateway's prefix goes in basePath");
  }
  return { catalog: decodeUrlComponent(path[0]), schema: decodeUrlComponent(path[1]) };
}

function parseUrlParameters({ search, hash }: URL, allowsParameters: boolean): UrlSettings {
  if (hash || (search && !allowsParameters)) throw createUrlError('it has a query string or a fragment', ESCAPE_HINT);
  // A plus sign is a space only in the JSON settings of SQLAlchemy.
  const pairs = search.split('&').map((pair) => (JSON_SETTING.test(pair) ? pair : pair.replaceAll('+', '%2B')));
  const settings = [...new URLSearchParams(pairs.join('&'))].map(([name, value]) => {
    const setting = parseUrlSetting(name, value);
    if (setting) return setting;
    const subject = /^\w+$/.test(name) && value ? `its setting ${name}` : 'one of its settings';
    throw createUrlError(`${subject} is not supported`, `use only valid values of ${URL_SETTING_NAMES.join(', ')}`);
  });
  return Object.assign({}, ...settings);
}

function decodeUrlComponent(part = ''): string {
  try {
    return decodeURIComponent(part);
  } catch {
    throw createUrlError('it has an invalid percent-encoding', ESCAPE_HINT);
  }
}

/** Parses `host[:port]`, and normalizes the host as `URL` does. Returns undefined if `input` has any other part. */
export function parseAuthority(input: string): { host: string; port: number | undefined } | undefined {
  const trimmed = input.trim();
  const authority = /^[^[]*:.*:/.test(trimmed) ? `[${trimmed}]` : trimmed;
  const parsed = URL.parse(`http://${authority}`);
  if (!parsed || /[/\\?#@*\s]/.test(authority)) return undefined;
  const port = /:(\d+)$/.exec(authority)?.[1];
  return { host: parsed.hostname, port: port === undefined ? undefined : Number(port) };
}

export function isLoopback(host: string): boolean {
  return /^(localhost\.?|127(\.\d+){3}|\[::1\])$/.test(host);
}
