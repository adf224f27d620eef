// Lists the options that each API call accepts, and rejects the others.
// `fastest-levenshtein` is loaded lazily, because only an unknown name needs an edit distance.
import { isDeepStrictEqual } from 'node:util';
import { isEmpty } from '../validation.ts';
import { createOptionError } from '../errors.ts';

const SESSION_OPTIONS = ['catalog', 'schema', 'timezone', 'session', 'roles'];
const LABEL_OPTIONS = ['clientTags', 'clientInfo', 'traceToken'];
const SHARED_OPTIONS = [
  ...SESSION_OPTIONS,
  ...LABEL_OPTIONS,
  'extraCredentials',
  'compression',
  'pipelining',
  'spooling',
  'binaryResults',
  'readOnly',
];
export const VALUE_OPTIONS = ['values', 'bigint', 'dates', 'parsers'] as const;
const FORMAT_OPTIONS = ['format', 'csv', 'hive'];
const STATEMENT_OPTIONS = [...SHARED_OPTIONS, 'signal', 'timeout'];
const SQL_OPTIONS = ['query', 'params', 'maxRows'];
const LOGIN_OPTIONS = ['user', 'password', 'auth', 'token', 'oauth', 'kerberos', 'headers', 'ssl'];
const ADDRESS_OPTIONS = ['url', 'host', 'port', 'basePath', 'proxy', 'agent', 'trustedHosts', 'engine'];
const LIMIT_OPTIONS = ['statementTimeout', 'pollInterval', 'requestTimeout', 'retryTimeout', 'maxPageBytes'];
const CLIENT_ONLY_OPTIONS = [...LOGIN_OPTIONS, ...ADDRESS_OPTIONS, ...LIMIT_OPTIONS, 'source', 'jsonParser'];
const CLIENT_OPTIONS = [...CLIENT_ONLY_OPTIONS, ...SHARED_OPTIONS, ...VALUE_OPTIONS, 'maxResultBytes', 'objectMode'];
const STREAM_OPTIONS = ['objectMode', 'highWaterMark', 'info', 'encoding'];
const FILE_OPTIONS = ['to', 'gzip', 'maxFileSize', 'partitionBy', 'overwrite', 'writeOnEmpty', 'storage'];
const WRITE_OPTIONS = [...STATEMENT_OPTIONS, 'table', 'columns', 'json', 'binary', 'onProgress'];

const OPTIONS_BY_CALL = {
  'new Client()': CLIENT_OPTIONS,
  'with()': CLIENT_OPTIONS,
  'session()': [...SESSION_OPTIONS, 'readOnly'],
  'transaction()': ['readOnly', 'isolationLevel'],
  'execute()': [
    ...STATEMENT_OPTIONS,
    ...SQL_OPTIONS,
    ...VALUE_OPTIONS,
    'rowMode',
    ...FORMAT_OPTIONS,
    ...STREAM_OPTIONS,
  ],
  'query()': [...STATEMENT_OPTIONS, ...SQL_OPTIONS, ...VALUE_OPTIONS, 'rowMode', 'maxResultBytes', 'onProgress'],
  'export()': [
    ...STATEMENT_OPTIONS,
    ...SQL_OPTIONS,
    ...FORMAT_OPTIONS,
    ...FILE_OPTIONS,
    'bigint',
    'schemaFile',
    'bigquerySchema',
    'onProgress',
  ],
  'insert()': [...WRITE_OPTIONS, 'rows', 'batchSize'],
  'load()': [...WRITE_OPTIONS, 'from', 'format', 'csv', 'mode', 'key', 'allowEmptySource', 'create', 'staging'],
  'describe()': [...STATEMENT_OPTIONS, 'params', 'rowMode'],
  'listCatalogs()': STATEMENT_OPTIONS,
  'listSchemas()': STATEMENT_OPTIONS,
  'listTables()': STATEMENT_OPTIONS,
  'listColumns()': STATEMENT_OPTIONS,
} satisfies Record<string, string[]>;

export type ApiCall = keyof typeof OPTIONS_BY_CALL;

/** 1.0.15 ignored unknown options, so its calls still ignore a key that resembles no known option. */
const LENIENT_CALLS: ApiCall[] = ['new Client()', 'execute()'];
/** An undefined value is an error here too: `with({ username: request.user })` must not run as the parent. */
const IDENTITY_CALLS: ApiCall[] = ['with()', 'session()'];
const KNOWN_NAMES = [...CLIENT_OPTIONS, ...OPTIONS_BY_CALL['execute()'], ...OPTIONS_BY_CALL['query()']];

/** The names that other clients use, in normalized form. */
const ALIASES = new Map(
  Object.entries({
    user: ['username', 'sessionuser'],
    password: ['pass', 'passwd', 'pwd'],
    auth: ['basicauth', 'credentials'],
    token: ['accesstoken', 'authtoken', 'bearertoken', 'jwt'],
    headers: ['authorization', 'customauth', 'extraheaders', 'httpheaders'],
    url: ['server', 'uri', 'baseurl', 'connectionstring'],
    host: ['hostname'],
    ssl: ['tls', 'https', 'secure'],
    schema: ['database'],
    session: ['sessionproperties'],
    timezone: ['tz'],
    query: ['sql'],
    params: ['parameters', 'binds', 'bindings'],
    signal: ['abortsignal'],
    timeout: ['timeoutms'],
    statementTimeout: ['querytimeout'],
  }).flatMap(([name, aliases]) => aliases.map((alias) => [alias, name] as const)),
);

/** Throws for an option that `call` would ignore. A statement may repeat an option from `clientOptions`. */
export function validateOptionNames(call: ApiCall, options: object, clientOptions: object = {}): void {
  const accepted: string[] = OPTIONS_BY_CALL[call];
  for (const [name, value] of Object.entries(options)) {
    if (accepted.includes(name) || (value === undefined && !IDENTITY_CALLS.includes(call))) continue;
    if (CLIENT_ONLY_OPTIONS.includes(name)) {
      const isRepeated = isEmpty(value) || isDeepStrictEqual(value, Reflect.get(clientOptions, name));
      if (isRepeated && !IDENTITY_CALLS.includes(call)) continue;
      const constructor = ['url', 'host', 'port'].includes(name) ? 'new Client' : 'client.with';
      throw createOptionError(`${name} is a client option, and cannot be set in ${call}`, {
        option: name,
        hint: `use ${constructor}({ ${name} })`,
      });
    }
    // Programs written for 1.0.15 pass `timeout`, with various meanings.
    if (call === 'new Client()' && name === 'timeout') continue;
    const similarName = findSimilarName(name, accepted) ?? findSimilarName(name, KNOWN_NAMES);
    if (LENIENT_CALLS.includes(call) && (!similarName || isEmpty(value))) continue;
    const hint = similarName && formatSuggestion(similarName, accepted);
    throw createOptionError(`${call} has no option ${JSON.stringify(name)}`, { option: name, hint });
  }
}

/** Returns the options that a job passes on to each of its statements. */
export function selectStatementOptions(options: object): object {
  return Object.fromEntries(Object.entries(options).filter(([name]) => STATEMENT_OPTIONS.includes(name)));
}

function formatSuggestion(similarName: string, accepted: string[]): string {
  if (accepted.includes(similarName)) return `did you mean ${similarName}?`;
  const calls = Object.entries<string[]>(OPTIONS_BY_CALL).filter(([, names]) => names.includes(similarName));
  return `${similarName} is an option of ${calls.map(([call]) => call).join(', ')}`;
}

function findSimilarName(name: string, candidates: string[]): string | undefined {
  const { distance }: typeof import('fastest-levenshtein') = require('fastest-levenshtein');
  const normalized = name.toLowerCase().replace(/[\s_-]/g, '');
  const aliased = ALIASES.get(normalized);
  if (aliased && candidates.includes(aliased)) return aliased;
  const sortLetters = (text: string): string => [...text].sort().join('');
  return candidates.find((candidate) => {
    const expected = candidate.toLowerCase();
    const editDistance = distance(normalized, expected);
    const isTransposed = editDistance === 2 && sortLetters(normalized) === sortLetters(expected);
    // One edit turns a short name into an unrelated word, such as `port` into `sort`.
    return editDistance === 0 || isTransposed || (editDistance === 1 && expected.length > 4);
  });
}
