// Converts the command-line arguments to library options.
import type * as api from 'presto-stream-client';
import { UsageError } from './errors.ts';
import { readFlagFile } from './files.ts';
import {
  assertFlagsAbsent,
  EXPORT_FLAGS,
  parseEnumFlag,
  type Flags,
  LOAD_FLAGS,
  parseDelimiterFlag,
  splitNames,
  TYPES_FLAGS,
} from './flags.ts';
import { parseLoadArguments } from './load.ts';
import { escapeControlCharacters } from './terminal.ts';
import { parseTypesArguments, type TypesOptions } from './types.ts';

export interface Invocation {
  sql?: string;
  file?: string;
  /** The values of `--param`. */
  params?: string[];
  client: api.ClientOptions<false>;
  /** The value of `--format` in lower case. */
  format?: string;
  formatOptions: api.FormatOptions;
  export?: Omit<api.ExportOptions, 'query'>;
  /** If this or `types` is set, there is no SQL to run. */
  load?: api.LoadOptions;
  types?: TypesOptions;
}

const FORMATS = ['table', 'csv', 'tsv', 'excel', 'hive', 'jsonl', 'arrow', 'parquet'];
const MS_PER_UNIT: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };

export function parseInvocation(flags: Flags, positionals: string[], env: NodeJS.ProcessEnv): Invocation {
  const [subcommand, ...operands] = positionals;
  const createInvocation = (job: Pick<Invocation, 'load' | 'types'>): Invocation => ({
    ...job,
    client: getClientOptions(flags, env),
    formatOptions: {},
  });
  if (subcommand === 'types') return createInvocation({ types: parseTypesArguments(flags, operands) });
  assertFlagsAbsent(flags, Object.keys(TYPES_FLAGS), 'applies only to presto-stream types FILE');
  if (subcommand === 'load') return createInvocation({ load: parseLoadArguments(flags, operands) });
  assertFlagsAbsent(flags, Object.keys(LOAD_FLAGS), 'applies only to presto-stream load TABLE FILE');
  if (positionals.length + Number(Boolean(flags.file)) > 1)
    throw new UsageError('pass the SQL once, as one quoted argument or as --file');
  const format = parseEnumFlag('--format', flags.format, FORMATS);
  if (format === 'table' && flags.output !== undefined)
    throw new UsageError('--output cannot write a table; redirect standard output instead');
  return {
    sql: positionals[0],
    file: flags.file,
    params: flags.param,
    client: getClientOptions(flags, env),
    format,
    formatOptions: getFormatOptions(flags, format),
    export: getExportOptions(flags),
  };
}

function getClientOptions(flags: Flags, env: NodeJS.ProcessEnv): Invocation['client'] {
  const url = flags.url ?? env.PRESTO_URL;
  if (!url) throw new UsageError('--url or PRESTO_URL is required, for example localhost:8080');
  const ca = flags.ca ? readFlagFile('--ca', flags.ca) : undefined;
  const skipsVerification = flags.insecure && !/^\s*http:/i.test(url);
  const onRedirect = (loginUrl: string): void => console.error(escapeControlCharacters(`Log in at ${loginUrl}`));
  return {
    url,
    basePath: flags['base-path'],
    user: flags.user,
    password: env.PRESTO_PASSWORD,
    token: flags.password ? undefined : env.PRESTO_TOKEN,
    ssl: skipsVerification ? { rejectUnauthorized: false } : ca && { ca },
    oauth: flags.oauth ? { onRedirect } : undefined,
    kerberos: flags.kerberos === undefined ? undefined : { service: flags.kerberos },
    headers: parsePairs(flags.header, /[:=]/, "--header takes 'NAME: TEXT'"),
    proxy: flags.proxy,
    trustedHosts: flags['trusted-host'],
    spooling: flags['no-spooling'] ? false : undefined,
    binaryResults: !flags['no-binary-results'],
    source: 'presto-stream',
    catalog: flags.catalog,
    schema: flags.schema,
    timezone: flags.timezone,
    session: parsePairs(flags.session, /=/, '--session takes NAME=VALUE'),
    statementTimeout: flags.timeout === undefined ? undefined : parseDurationMs(flags.timeout),
  };
}

function getFormatOptions(flags: Flags, format: string | undefined): api.FormatOptions {
  const delimiter = parseDelimiterFlag(flags.delimiter);
  const hasCsvFlags = delimiter || flags.null || flags['no-header'];
  const csv = { delimiter, null: flags.null, header: !flags['no-header'] };
  const hive = flags.escape ? { escape: flags.escape } : undefined;
  if (format === 'tsv') return { format: 'csv', csv: { ...csv, delimiter: delimiter ?? '\t', quote: 'needed' }, hive };
  if (format === 'table' && (hasCsvFlags || hive))
    throw new UsageError('--format table cannot be combined with --delimiter, --null, --no-header or --escape');
  const impliedFormat = hasCsvFlags && !flags.output ? 'csv' : undefined;
  return {
    format: format === 'table' ? undefined : ((format as api.Format) ?? impliedFormat),
    csv: hasCsvFlags ? csv : undefined,
    hive,
  };
}

function getExportOptions(flags: Flags): Invocation['export'] {
  if (!flags.output) assertFlagsAbsent(flags, Object.keys(EXPORT_FLAGS), 'needs --output');
  if (flags.output === undefined) return undefined;
  if (flags.overwrite && flags['overwrite-partitions'])
    throw new UsageError('--overwrite cannot be combined with --overwrite-partitions');
  const schemaPath = flags['bigquery-schema'];
  return {
    to: flags.output,
    gzip: flags.gzip,
    maxFileSize: flags['max-file-size'] === undefined ? undefined : parseByteSize(flags['max-file-size']),
    partitionBy: splitNames(flags['partition-by']),
    schemaFile: flags['schema-file'],
    bigquerySchema: schemaPath && new TextDecoder().decode(readFlagFile('--bigquery-schema', schemaPath)),
    overwrite: flags['overwrite-partitions'] ? 'partitions' : flags.overwrite,
    writeOnEmpty: !flags['no-write-on-empty'],
  };
}

function parsePairs(pairs: string[] = [], separator: RegExp, usage: string): Record<string, string> {
  const entries = pairs.map((pair) => {
    const separatorIndex = pair.search(separator);
    if (separatorIndex < 1) throw new UsageError(usage);
    return [pair.slice(0, separatorIndex).trim(), pair.slice(separatorIndex + 1).trim()];
  });
  return Object.fromEntries(entries);
}

function parseDurationMs(text: string): number {
  const [, amount, unit = 's'] = /^(\d+(?:\.\d+)?) ?(ms|s|m|h)?$/.exec(text.trim().toLowerCase()) ?? [];
  const milliseconds = Number(amount) * MS_PER_UNIT[unit];
  if (!(milliseconds < 2 ** 31))
    throw new UsageError(
      `--timeout takes seconds, or a duration such as 500ms, 5m or 2h, up to 24 days, got ${JSON.stringify(text)}`,
    );
  return milliseconds;
}

function parseByteSize(text: string): number {
  const [, amount, unit, binarySuffix] = /^(\d+(?:\.\d+)?) ?(?:([kmgt])(i)?)?b?$/i.exec(text.trim()) ?? [];
  if (!Number(amount))
    throw new UsageError(`--max-file-size takes bytes, or a size such as 100MB or 1GiB, got ${JSON.stringify(text)}`);
  return Number(amount) * (binarySuffix ? 1024 : 1000) ** (unit ? 'kmgt'.indexOf(unit.toLowerCase()) + 1 : 0);
}
