// Runs one statement, and writes its result to the destination that the flags select.
import type * as api from 'presto-stream-client';
import type { Invocation } from './arguments.ts';
import { UsageError } from './errors.ts';
import type { ProgressLine } from './progress.ts';
import type { ScriptStatement } from './script.ts';
import { copyToStdout } from './stdout.ts';
import { renderTables } from './table.ts';
import { formatCount, escapeControlCharacters } from './terminal.ts';

/** These types are read as raw parser text, which is exact and identical on every engine. */
const TEXT_TYPES = ['boolean', 'bigint', 'real', 'double', 'varbinary', 'json', 'array', 'map', 'row'];
const TEXT_VALUE_OPTIONS = {
  rowMode: 'array',
  values: 'typed',
  bigint: 'string',
  parsers: Object.fromEntries(TEXT_TYPES.map((type) => [type, (text: string) => text])),
} as const;

/** Returns the statement's update type, such as `COMMIT`, or null if it has none. */
export async function runAndPrint(
  session: api.Session,
  { query, params, returnsRows }: ScriptStatement,
  { format, formatOptions, export: exportOptions }: Invocation,
  progress: ProgressLine,
  signal: AbortSignal,
): Promise<string | null> {
  const options = { query, params, signal };
  if (returnsRows && exportOptions) {
    const onProgress = ({ stats, rows }: api.ExportProgress): void => progress.showStats(stats, rows);
    const { rowCount, files } = await session.export({ ...options, ...formatOptions, ...exportOptions, onProgress });
    progress.stop();
    console.error(`${formatCount(rowCount, 'row')} in ${formatCount(files.length, 'file')}`);
    return null;
  }
  const { isTTY } = process.stdout;
  const isTable = !returnsRows || format === 'table' || (isTTY && !formatOptions.format);
  const textOptions = {
    ...formatOptions,
    format: formatOptions.format ?? 'csv',
    encoding: isTTY ? 'utf8' : null,
  } as const;
  const statement: api.Statement = await session.execute({
    ...options,
    ...(isTable ? TEXT_VALUE_OPTIONS : textOptions),
  });
  progress.watchStatement(statement);
  const output = isTable ? renderTables(statement, format === 'table') : statement;
  if (returnsRows && !isTTY) await copyToStdout(output);
  else {
    for await (const text of output) {
      progress.stop();
      // The status of a script's other statements goes to standard error, so that it is not part of the output.
      (returnsRows ? process.stdout : process.stderr).write(
        escapeControlCharacters(String(text).replaceAll('\r\n', '\n')),
      );
    }
  }
  return statement.updateType;
}

export function assertNoBinaryOnTerminal({ format, export: exportOptions }: Invocation): void {
  if (process.stdout.isTTY && !exportOptions && (format === 'arrow' || format === 'parquet')) {
    throw new UsageError(`${format} is binary; pass --output, or redirect standard output`);
  }
}
