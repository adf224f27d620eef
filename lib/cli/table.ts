// Renders a result as a table, or as one record per row if the terminal is too narrow.
import type * as api from 'presto-stream-client';
import { formatCount, escapeControlCharacters, loadWidthFunction } from './terminal.ts';

/** Column widths are computed for this many rows at a time. */
const ROWS_PER_TABLE = 1000;
/** A wider cell overflows its column instead of widening every row. */
const MAX_PADDED_WIDTH = 120;
const NUMERIC_TYPE = /^(tinyint|smallint|integer|bigint|real|double|decimal)\b/;

/** The text lines of each cell in a row. */
type RowLines = string[][];
type WidthFunction = (text: string) => number;

/** Stops after `ROWS_PER_TABLE` rows unless `showsAllRows` is true. */
export async function* renderTables(
  statement: api.Statement<unknown[]>,
  showsAllRows: boolean,
): AsyncGenerator<string> {
  const measureWidth = loadWidthFunction();
  let rows: RowLines[] = [];
  let printedRowCount = 0;
  let isTruncated = false;
  for await (const row of statement) {
    if (rows.length === ROWS_PER_TABLE) {
      if (!showsAllRows) {
        isTruncated = true;
        break;
      }
      yield renderTable(statement.columns!, rows, printedRowCount, measureWidth);
      rows = [];
      printedRowCount += ROWS_PER_TABLE;
    }
    rows.push(row.map(formatCell));
  }
  const { columns, updateType, updateCount } = statement;
  if (updateType) {
    const suffix = updateCount === null ? '' : `: ${formatCount(updateCount, 'row')}`;
    yield `${escapeControlCharacters(updateType)}${suffix}\n`;
    return;
  }
  yield renderTable(columns ?? [], rows, printedRowCount, measureWidth);
  const rowCountText = formatCount(printedRowCount + rows.length, 'row');
  yield isTruncated
    ? `(the first ${rowCountText}; pipe the output or pass --format for all rows)\n`
    : `(${rowCountText})\n`;
}

function formatCell(value: unknown): string[] {
  const text = typeof value === 'object' && value ? JSON.stringify(value) : String(value ?? 'NULL');
  return escapeControlCharacters(text).replaceAll('\t', '\\t').split('\n');
}

function renderTable(columns: api.Column[], rows: RowLines[], rowOffset: number, measureWidth: WidthFunction): string {
  const names = columns.map(({ name }) => formatCell(name));
  const widths = computeColumnWidths([names, ...rows], measureWidth);
  const separatorLine = widths.map((columnWidth) => '─'.repeat(columnWidth + 2)).join('┼');
  const isNumeric = columns.map(({ type }) => NUMERIC_TYPE.test(type));
  const renderRow = (cells: RowLines): string[] => renderCells(cells, widths, isNumeric, measureWidth);
  const table = [...renderRow(names), separatorLine, ...rows.flatMap(renderRow)];
  const terminalWidth = process.stdout.columns || Infinity;
  const fitsTerminal = columns.length < 2 || !rows.length || table.every((line) => measureWidth(line) <= terminalWidth);
  return `${(fitsTerminal ? table : renderRecords(names, rows, rowOffset, measureWidth)).join('\n')}\n`;
}

function renderRecords(names: RowLines, rows: RowLines[], rowOffset: number, measureWidth: WidthFunction): string[] {
  const [nameWidth] = computeColumnWidths(
    names.map((name) => [name]),
    measureWidth,
  );
  return rows.flatMap((cells, index) => [
    `─[ row ${rowOffset + index + 1} ]`.padEnd(Math.min(nameWidth + 24, process.stdout.columns), '─'),
    ...cells.flatMap((cell, columnIndex) => renderCells([names[columnIndex], cell], [nameWidth, 0], [], measureWidth)),
  ]);
}

function computeColumnWidths(rows: RowLines[], measureWidth: WidthFunction): number[] {
  return rows[0].map((_, columnIndex) =>
    rows
      .flatMap((row) => row[columnIndex])
      .reduce((maxWidth, line) => Math.max(maxWidth, Math.min(measureWidth(line), MAX_PADDED_WIDTH)), 0),
  );
}

function renderCells(cells: RowLines, widths: number[], alignsRight: boolean[], measureWidth: WidthFunction): string[] {
  return Array.from({ length: Math.max(...cells.map((lines) => lines.length)) }, (_, lineIndex) => {
    const padded = cells.map((lines, columnIndex) => {
      const text = lines[lineIndex] ?? '';
      const padding = ' '.repeat(Math.max(0, widths[columnIndex] - measureWidth(text)));
      return alignsRight[columnIndex] ? padding + text : text + padding;
    });
    return ` ${padded.join(' │ ')}`.trimEnd();
  });
}
