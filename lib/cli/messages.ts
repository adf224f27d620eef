// Formats the library's errors for the command line. The `option` and `hint` fields select a flag and the command's own hint.
import type * as api from 'presto-stream-client';
import type { Invocation } from './arguments.ts';
import { getErrorMessage } from './errors.ts';

type ErrorFields = Partial<Pick<api.PrestoError, 'code' | 'option' | 'hint'>>;
type OptionTable = Record<string, string | undefined>;

const FLAGS_BY_OPTION: OptionTable = {
  url: '--url',
  basePath: '--base-path',
  proxy: '--proxy',
  oauth: '--oauth',
  kerberos: '--kerberos',
  'kerberos.service': '--kerberos',
  'ssl.ca': '--ca',
  token: 'PRESTO_TOKEN',
  trustedHosts: '--trusted-host',
  'csv.delimiter': '--delimiter',
  'csv.null': '--null',
  to: '--output',
  maxFileSize: '--max-file-size',
  partitionBy: '--partition-by',
  schemaFile: '--schema-file',
  mode: '--mode',
  key: '--key',
  columns: '--columns',
  binary: '--binary',
  'staging.schema': '--staging-schema',
  'staging.location': '--staging-location',
  'csv.encoding': '--encoding',
  'csv.dateFormat': '--date-format',
  'csv.decimalSeparator': '--decimal-separator',
  'csv.emptyRows': '--empty-rows',
  'csv.formulas': '--formulas',
};

/** Replaces the hint of an error of `load`. */
const LOAD_HINTS: OptionTable = {
  'csv.header': 'pass --no-header if the file has no header, or --has-header if a number is part of it',
  format: 'pass --format with csv, tsv, jsonl, parquet or arrow',
  allowEmptySource: 'pass --allow-empty-source if that is intended',
  binary: 'pass --binary with base64, utf8 or hex',
  columns: 'pass --columns, with which a missing value is NULL',
};

/** Replaces the whole message of an `INVALID_OPTION` error. The command can cause only one such error for each of these. */
const USAGE_MESSAGES: OptionTable = {
  host: '--url has no valid host',
  csv: '--delimiter, --null and --no-header need --format csv, tsv or excel',
  hive: '--escape needs --format hive',
  'hive.escape': '--escape must be one punctuation character that cannot be part of a number or a date',
  overwrite: '--overwrite-partitions needs --partition-by',
  bigquerySchema: '--bigquery-schema needs a --schema-file',
};

/** Replaces the hint of an `INVALID_OPTION` error. An empty string removes the hint. */
const USAGE_HINTS: OptionTable = {
  ssl: 'use --url with https://, or with http:// to allow it',
  'ssl.ca': '',
  to: 'to write to it, omit --output and redirect standard output',
  format: 'end the name in .csv, .tsv, .jsonl, .arrow or .parquet, with .gz for gzip, or set --format',
};

/** Replaces the hint of any other error. An empty string removes the hint of an option that has no flag. */
const FAILURE_HINTS: OptionTable = {
  ssl: 'use --url with https:// if the server expects TLS, or else with http:// and neither --ca nor --insecure',
  'ssl.ca': 'pass the certificate of its authority with --ca, or skip the check with --insecure',
  'ssl.servername': 'use a host name that the certificate lists, or skip the check with --insecure',
  trustedHosts: 'pass that host as --trusted-host to send it your credentials',
  'kerberos.service': "check that --kerberos and the host of --url match the server's principal",
  spooling: 'pass --no-spooling to receive rows through the coordinator',
  binaryResults: 'pass --no-binary-results to receive JSON instead',
  'hive.escape': 'pass --escape, and set the same escape character on the table',
  params: 'for a date, pass --param date:2027-01-31',
  overwrite: 'pass --overwrite to replace the earlier export',
  requestTimeout: '',
  retryTimeout: '',
  maxPageBytes: '',
};

const PARTITIONED_OVERWRITE_HINT =
  'pass --overwrite-partitions to replace only the partitions that this export writes; --overwrite deletes the files of all other partitions too';

export function formatErrorMessage(error: unknown, invocation: Invocation | undefined): string {
  const { code, option, hint }: ErrorFields = Object(error);
  let message = getErrorMessage(error);
  if (!option) return message;
  const isUsageError = code === 'INVALID_OPTION';
  const usageMessage =
    invocation?.load && option === 'csv' ? 'the flags for CSV need a CSV file' : USAGE_MESSAGES[option];
  if (isUsageError && usageMessage) return usageMessage;
  if (hint) {
    const commandHint = findCommandHint(option, isUsageError, invocation) ?? replaceOptionNames(hint);
    message = message.replace(`; ${hint}`, () => (commandHint ? `; ${commandHint}` : ''));
  }
  // A message about an invalid option starts with the option's name.
  const flag = FLAGS_BY_OPTION[option];
  return flag && message.startsWith(`${option} `) ? flag + message.slice(option.length) : message;
}

function findCommandHint(
  option: string,
  isUsageError: boolean,
  invocation: Invocation | undefined,
): string | undefined {
  if (invocation?.load && LOAD_HINTS[option]) return LOAD_HINTS[option];
  if (isUsageError) return USAGE_HINTS[option];
  if (option === 'overwrite' && invocation?.export?.partitionBy) return PARTITIONED_OVERWRITE_HINT;
  return FAILURE_HINTS[option];
}

/** Replaces only camelCase and dotted names, because the others, such as `to`, are also English words. */
function replaceOptionNames(hint: string): string {
  return hint
    .split(' ')
    .map((word) => (/[A-Z.]/.test(word) ? (FLAGS_BY_OPTION[word] ?? word) : word))
    .join(' ');
}
