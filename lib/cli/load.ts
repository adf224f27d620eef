// The `load` subcommand.
import type * as api from 'presto-stream-client';
import { UsageError } from './errors.ts';
import { expandPatterns } from './files.ts';
import { assertFlagsAbsent, EXPORT_FLAGS, type Flags, parseDelimiterFlag, splitNames } from './flags.ts';
import { ProgressLine } from './progress.ts';
import { formatCount } from './terminal.ts';

const QUERY_FLAGS = ['file', 'param', 'output', 'escape', ...Object.keys(EXPORT_FLAGS)];

/** `positionals` are the arguments after `load`. The library validates the values. */
export function parseLoadArguments(flags: Flags, positionals: string[]): api.LoadOptions {
  const [table, ...paths] = positionals;
  if (!paths.length) throw new UsageError('load needs a table and at least one file, or - for standard input');
  assertFlagsAbsent(flags, QUERY_FLAGS, 'cannot be combined with load');
  const readsStandardInput = paths.includes('-');
  if (readsStandardInput && paths.length > 1) throw new UsageError('load cannot combine - with other files');
  if (flags['no-header'] && flags['has-header'])
    throw new UsageError('--no-header cannot be combined with --has-header');
  const format = flags.format?.toLowerCase() ?? (readsStandardInput ? 'csv' : undefined);
  const csv = {
    delimiter: parseDelimiterFlag(flags.delimiter) ?? (format === 'tsv' ? '\t' : undefined),
    header: flags['no-header'] ? false : flags['has-header'],
    null: flags.null,
    encoding: flags.encoding,
    dateFormat: flags['date-format'],
    decimalSeparator: flags['decimal-separator'],
    emptyRows: flags['empty-rows'],
    formulas: flags.formulas,
  };
  return {
    table,
    from: readsStandardInput ? process.stdin : expandPatterns(paths),
    format: format === 'tsv' ? 'csv' : format,
    csv: Object.values(csv).some((value) => value !== undefined) ? csv : undefined,
    columns: splitNames(flags.columns),
    binary: flags.binary,
    mode: flags.mode?.toLowerCase(),
    key: splitNames(flags.key),
    allowEmptySource: flags['allow-empty-source'],
    create: flags.create,
    staging: { schema: flags['staging-schema'], location: flags['staging-location'] },
  } as api.LoadOptions;
}

export async function runLoad(client: api.Client, options: api.LoadOptions, signal: AbortSignal): Promise<void> {
  const progress = new ProgressLine();
  const onProgress = ({ phase, rowCount }: api.LoadProgress): void =>
    progress.showStats({ state: phase, processedRows: rowCount });
  const { rowCount } = await client.load({ ...options, signal, onProgress }).finally(() => progress.stop());
  console.error(`${formatCount(rowCount, 'row')} loaded`);
}
