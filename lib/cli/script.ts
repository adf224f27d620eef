// Reads a script, splits it into statements, and maps error locations back to the script.
import { buffer } from 'node:stream/consumers';
import type * as api from 'presto-stream-client';
import { sql } from 'presto-stream-client';
import { scanTokens } from '../sql/scanner.ts';
import { isQueryInScript } from '../sql/statements.ts';
import type { Invocation } from './arguments.ts';
import { UsageError } from './errors.ts';
import { decodeText, readFlagFile } from './files.ts';
import { assignParams } from './params.ts';
import { escapeControlCharacters, loadWidthFunction } from './terminal.ts';

export interface ScriptStatement {
  query: string;
  params?: api.Params;
  /** The offset of `query` in the script. */
  start: number;
  /** Whether the result is written to the output. Always true if the script has only one statement. */
  returnsRows: boolean;
}

export async function readScript({ sql: sqlArgument, file }: Invocation): Promise<string> {
  if (sqlArgument === undefined && !file && process.stdin.isTTY)
    throw new UsageError('no SQL was specified; see presto-stream --help');
  const content = sqlArgument ?? (file && file !== '-' ? readFlagFile('--file', file) : await buffer(process.stdin));
  return decodeText(content, 'the SQL');
}

/** Splits and validates the whole script, so that usage errors are thrown before any statement runs. */
export function parseScript(script: string, { params, format, export: exportOptions }: Invocation): ScriptStatement[] {
  const queries = sql.split(script);
  if (!queries.length) throw new UsageError('there is no SQL statement to run');
  const paramsByQuery = params ? assignParams(queries, params) : [];
  const preparedStatements = new Map<string, string>();
  let searchOffset = 0;
  const statements = queries.map((query, index): ScriptStatement => {
    const start = script.indexOf(query, searchOffset);
    searchOffset = start + query.length;
    const returnsRows = queries.length === 1 || isQueryInScript(query, preparedStatements);
    return { query, params: paramsByQuery[index], start, returnsRows };
  });
  const [first, second] = statements.filter(({ returnsRows }) => returnsRows);
  if (second && (format || exportOptions)) {
    throw new UsageError(
      `with ${exportOptions ? '--output' : '--format'} only one statement may return rows, but those on lines ${getLineNumber(script, first)} and ${getLineNumber(script, second)} do`,
    );
  }
  if (!first && exportOptions) throw new UsageError('--output requires a statement that returns rows');
  return statements;
}

export type ScriptLocation = NonNullable<api.PrestoError['location']>;

/** Returns the line number of the statement's first token. */
export function getLineNumber(script: string, { query, start }: ScriptStatement): number {
  const [firstToken] = scanTokens(query);
  return script.slice(0, start + firstToken.start).split('\n').length;
}

export function toScriptLocation(
  script: string,
  { start }: ScriptStatement,
  { lineNumber, columnNumber }: ScriptLocation,
): ScriptLocation {
  const precedingLines = script.slice(0, start).split('\n');
  const indent = lineNumber === 1 ? [...precedingLines.at(-1)!].length : 0;
  return { lineNumber: precedingLines.length + lineNumber - 1, columnNumber: indent + columnNumber };
}

/** Returns the script line that contains the location, with a caret under the column. */
export function formatErrorLine(script: string, { lineNumber, columnNumber }: ScriptLocation): string {
  const line = script.split('\n')[lineNumber - 1];
  if (line === undefined) return '';
  const precedingText = [...line].slice(0, columnNumber - 1).join('');
  const formatText = (text: string): string => escapeControlCharacters(text.replaceAll('\t', '    '));
  const gutter = `${lineNumber} | `;
  const caret = `\n${' '.repeat(gutter.length + loadWidthFunction()(formatText(precedingText)))}^`;
  return `\n${gutter}${formatText(line)}${caret}`;
}
