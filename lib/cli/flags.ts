// Defines and parses the command's flags, and contains the help text.
import { parseArgs } from 'node:util';
import { getErrorMessage, UsageError } from './errors.ts';

export const HELP = `Usage: presto-stream [options] "SQL"
       presto-stream [options] --file script.sql
       presto-stream [options] < script.sql
       presto-stream [options] load TABLE FILE...
       presto-stream [options] types [FILE.sql...]

Runs each statement in turn, and stops at the first failure.
Prints a table on a terminal, and CSV in a pipe.

Connection
  --url URL              default: PRESTO_URL. It can be host:port, a JDBC URL,
                         http(s)://[user@]host[:port][/catalog[/schema]],
                         trino://..., presto://... or a link from the web UI
  --base-path PATH       a gateway's prefix
  --user NAME            secrets come from PRESTO_PASSWORD and PRESTO_TOKEN
  --password             prompt for the password
  --oauth                log in through a browser
  --kerberos SERVICE     log in with your ticket, to a service such as trino
  --ca FILE              the certificate authority to trust, as PEM
  --insecure             use TLS without checking the server's certificate
  --header 'NAME: TEXT'  an extra HTTP header; may be repeated
  --proxy URL            an HTTP proxy, or env for HTTP_PROXY and HTTPS_PROXY
  --trusted-host HOST    another host that may get your login; may be repeated
  --no-spooling, --no-binary-results    have all rows sent as plain JSON

Statements
  -f, --file FILE        read the SQL from a file, or with - from standard input
  --param VALUE          fills the next ?: text, or typed as in bigint:42
  --param NAME=VALUE     fills :NAME, if the SQL has such placeholders
  --catalog NAME, --schema NAME, --timezone ZONE
  --session NAME=VALUE   a session property; may be repeated
  --timeout TIME         for each statement: seconds, or such as 500ms, 5m or 2h

Output
  --format FORMAT        table, csv, tsv, excel, hive, jsonl, arrow or parquet
  --delimiter CHAR, --null TEXT, --no-header    for csv, tsv and excel
  --escape CHAR          for hive
  -o, --output TO        a path, gs://... or s3://...; {} is the file's number

With --output
  --gzip                 the default if the name ends in .gz
  --max-file-size SIZE   bytes, or such as 100MB or 1GiB
  --partition-by COLUMN  may be repeated
  --schema-file TO       write a BigQuery schema there
  --bigquery-schema FILE write this schema instead of the derived one
  --overwrite            replace an earlier export, in every partition
  --overwrite-partitions replace only the partitions that this export writes
  --no-write-on-empty    write no file for an empty result

With load, which reads CSV, JSON Lines, Parquet or Arrow; - is standard input
  --mode MODE            append (the default), upsert or replace
  --key COLUMN           for upsert and replace; may be repeated
  --allow-empty-source   let replace without a key empty the table
  --create               create the table if it does not exist
  --columns A,B          the columns to fill, in the order of a file with no header
  --staging-schema NAME  where the temporary table goes
  --staging-location URL stage Parquet files there, for a schema of a Hive catalog
  --format FORMAT        csv, tsv, jsonl, parquet or arrow; default: the extension
  --delimiter CHAR, --null TEXT, --no-header, --has-header, --encoding NAME
  --date-format PATTERN  such as DD/MM/YYYY
  --decimal-separator CHAR, --empty-rows skip|null, --formulas unescape|keep
  --binary ENCODING      of varbinary text: base64 (the default), hex or utf8

With types, which prints TypeScript for the parameters and rows of each file
  --tables CATALOG.SCHEMA  also print the interface of these tables for Kysely
  --bigint MODE, --dates MODE    the options with which your program reads rows
  --check FILE           print nothing, and fail if FILE differs from the output

  -h, --help, --version

Exit status: 0 done, 1 failed, 2 wrong usage, 130 interrupted.`;

const STRING_FLAG = { type: 'string' } as const;
const LIST_FLAG = { type: 'string', multiple: true } as const;
const BOOLEAN_FLAG = { type: 'boolean' } as const;
export const EXPORT_FLAGS = {
  gzip: BOOLEAN_FLAG,
  'max-file-size': STRING_FLAG,
  'partition-by': LIST_FLAG,
  'schema-file': STRING_FLAG,
  'bigquery-schema': STRING_FLAG,
  overwrite: BOOLEAN_FLAG,
  'overwrite-partitions': BOOLEAN_FLAG,
  'no-write-on-empty': BOOLEAN_FLAG,
};
export const LOAD_FLAGS = {
  mode: STRING_FLAG,
  key: LIST_FLAG,
  'allow-empty-source': BOOLEAN_FLAG,
  create: BOOLEAN_FLAG,
  columns: LIST_FLAG,
  'staging-schema': STRING_FLAG,
  'staging-location': STRING_FLAG,
  'has-header': BOOLEAN_FLAG,
  encoding: STRING_FLAG,
  'date-format': STRING_FLAG,
  'decimal-separator': STRING_FLAG,
  'empty-rows': STRING_FLAG,
  formulas: STRING_FLAG,
  binary: STRING_FLAG,
};
export const TYPES_FLAGS = { tables: STRING_FLAG, bigint: STRING_FLAG, dates: STRING_FLAG, check: STRING_FLAG };
const FLAGS = {
  ...{
    url: STRING_FLAG,
    'base-path': STRING_FLAG,
    user: STRING_FLAG,
    password: BOOLEAN_FLAG,
    oauth: BOOLEAN_FLAG,
    kerberos: STRING_FLAG,
    ca: STRING_FLAG,
  },
  ...{
    insecure: BOOLEAN_FLAG,
    header: LIST_FLAG,
    proxy: STRING_FLAG,
    'trusted-host': LIST_FLAG,
    'no-spooling': BOOLEAN_FLAG,
    'no-binary-results': BOOLEAN_FLAG,
  },
  ...{
    param: LIST_FLAG,
    catalog: STRING_FLAG,
    schema: STRING_FLAG,
    timezone: STRING_FLAG,
    session: LIST_FLAG,
    timeout: STRING_FLAG,
  },
  ...{
    format: STRING_FLAG,
    delimiter: STRING_FLAG,
    null: STRING_FLAG,
    'no-header': BOOLEAN_FLAG,
    escape: STRING_FLAG,
    version: BOOLEAN_FLAG,
  },
  ...{
    file: { ...STRING_FLAG, short: 'f' },
    output: { ...STRING_FLAG, short: 'o' },
    help: { ...BOOLEAN_FLAG, short: 'h' },
  },
  ...EXPORT_FLAGS,
  ...LOAD_FLAGS,
  ...TYPES_FLAGS,
};
/** Maps the flag names of the Presto and Trino CLIs to this command's flags. */
const FLAG_ALIASES = { server: 'url', host: 'url', username: 'user', 'output-format': 'format' };

type ParsedArguments = ReturnType<typeof parseArgs<{ options: typeof FLAGS; allowPositionals: true }>>;
export type Flags = ParsedArguments['values'];

export function parseFlags(argv: string[]): ParsedArguments {
  // SQL that starts with a `--` comment is not a flag.
  const isSql = (arg: string, index: number): boolean => /^--([^=]*\s|=)/.test(arg) && argv[index - 1] !== '--param';
  const args = argv.filter((arg, index) => !isSql(arg, index));
  // A value after --password would be sent as a statement, and stored in the server's query history.
  if (
    args.some(
      (arg, index) => arg.startsWith('--password=') || (args[index - 1] === '--password' && /^[^-\s]\S*$/.test(arg)),
    )
  ) {
    throw new UsageError(
      '--password takes no value, because it prompts for the password; omit the value, or set PRESTO_PASSWORD',
    );
  }
  const { tokens } = parseArgs({ args, options: FLAGS, strict: false, tokens: true });
  const unknownFlag = tokens.filter((token) => token.kind === 'option').find(({ name }) => !Object.hasOwn(FLAGS, name));
  if (unknownFlag) throw new UsageError(`there is no flag ${unknownFlag.rawName}; ${suggestFlag(unknownFlag.name)}`);
  try {
    const parsed = parseArgs({ args, options: FLAGS, allowPositionals: true });
    return { ...parsed, positionals: [...parsed.positionals, ...argv.filter(isSql)] };
  } catch (error) {
    throw new UsageError(`${getErrorMessage(error)}\nSee presto-stream --help.`);
  }
}

export function parseDelimiterFlag(value: string | undefined): string | undefined {
  return value?.replace(/^(\\t|tab)$/, '\t');
}

/** Each value of a repeated flag may have several names, separated by commas. */
export function splitNames(values: string[] | undefined): string[] | undefined {
  return values?.flatMap((names) => names.split(',').map((name) => name.trim()));
}

function suggestFlag(unknownName: string): string {
  const { closest, distance }: typeof import('fastest-levenshtein') = require('fastest-levenshtein');
  const flagsByName = new Map([
    ...Object.entries(FLAG_ALIASES),
    ...Object.keys(FLAGS).map((name) => [name, name] as const),
  ]);
  const names = [...flagsByName.keys()];
  const lowerCaseName = unknownName.toLowerCase();
  const nearest = closest(lowerCaseName, names);
  const match = distance(lowerCaseName, nearest) <= 2 ? nearest : names.find((name) => name.startsWith(lowerCaseName));
  return match && lowerCaseName.length > 1 ? `did you mean --${flagsByName.get(match)}?` : 'see presto-stream --help';
}

export function assertFlagsAbsent(flags: Flags, names: string[], reason: string): void {
  const flagName = names.find((name) => name in flags);
  if (flagName) throw new UsageError(`--${flagName} ${reason}`);
}

export function parseEnumFlag<const T extends string>(
  flag: string,
  value: string | undefined,
  choices: T[],
): T | undefined {
  if (value === undefined) return undefined;
  const choice = choices.find((candidate) => candidate === value.toLowerCase());
  if (!choice) throw new UsageError(`${flag} must be one of ${choices.join(', ')}, got ${JSON.stringify(value)}`);
  return choice;
}
