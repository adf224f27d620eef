// Implements `query`: reads a cursor to its end, and collects the rows.
import type * as api from 'presto-stream-client';
import type { Cursor } from './cursor/cursor.ts';
import { reportProgress } from './cursor/progress.ts';
import { toError, createPrestoError } from './errors.ts';
import type { QueryPlan } from './options/statement.ts';
import { addDataType } from './rows/data-types.ts';
import { getColumns, type ItemIterator, createRowUnpacker, type Unpacker } from './rows/index.ts';
import { markIncomplete, metadataByResult } from './rows/sources.ts';

/** The approximate memory use of a row, excluding its values. */
const ROW_OVERHEAD_BYTES = 32;

export async function runQuery<R>(
  cursor: Cursor,
  { output, maxResultBytes, onProgress }: QueryPlan,
): Promise<api.QueryResult<R>> {
  const rows: R[] = [];
  let columns: api.TypedColumn[] = [];
  let unpacker: Unpacker | undefined;
  let resultBytes = 0;
  await cursor.waitUntilAccepted();
  cursor.startReading();
  try {
    for (let event = await cursor.readEvent(); event; event = await cursor.readEvent()) {
      if (event.type === 'progress') {
        reportProgress(cursor, onProgress, {});
      } else if (event.type === 'restarted') {
        rows.length = 0;
        resultBytes = 0;
      } else if (event.type === 'columns') {
        columns = getColumns(event, output).map(addDataType);
        unpacker = createRowUnpacker(output, event);
      } else if (event.type === 'chunk') {
        resultBytes += event.payload.length + ROW_OVERHEAD_BYTES * event.rowCount;
        if (resultBytes > maxResultBytes) throw createResultTooLargeError(maxResultBytes);
        appendRows(rows, unpacker!.unpackChunk(event));
      }
    }
  } catch (thrown) {
    const error = toError(thrown);
    cursor.fail(error);
    cursor.release(error);
    throw error;
  }
  cursor.release();
  const { queryId, infoUri, updateType, updateCount, stats, warnings, isTruncated: truncated } = cursor;
  metadataByResult.set(rows, { ...output, columns });
  if (truncated) {
    markIncomplete(rows, 'maxRows');
    await cursor.waitUntilSettled();
  }
  return { rows, columns, truncated, queryId, infoUri, updateType, updateCount, stats: stats!, warnings };
}

function appendRows(rows: unknown[], items: ItemIterator): void {
  while (items.remainingCount) rows.push(items.next());
}

function createResultTooLargeError(maxResultBytes: number): Error {
  return createPrestoError('RESULT_TOO_LARGE', `the result is larger than maxResultBytes (${maxResultBytes})`, {
    option: 'maxResultBytes',
    hint: 'stream it with execute() or export()',
  });
}
