// Builds the fast row iterator, `batches()` and `toWeb()` on a statement's async iterator.
import type { Readable } from 'node:stream';
import { createCancelledError } from '../errors.ts';
import { incompleteSources } from '../rows/sources.ts';

export const NO_ROW = Symbol('nothing');

/** Returns the next row if it is available synchronously, or else `NO_ROW`. */
type TakeRow<T> = () => T | typeof NO_ROW;

/** Adds a fast path for buffered rows to Readable's iterator, which still handles waiting and the end of the stream. */
export function addFastPath<T>(iterator: NodeJS.AsyncIterator<T>, takeRow: TakeRow<T>): NodeJS.AsyncIterator<T> {
  const { next: originalNext, return: originalReturn, throw: originalThrow } = iterator;
  let pendingCallCount = 0;
  let isRunning = false;
  /** The fast path must not run while a call is pending, or after a call has ended the iterator. */
  const trackCall = (call: Promise<IteratorResult<T>>): Promise<IteratorResult<T>> => {
    pendingCallCount++;
    return call.then((result) => {
      pendingCallCount--;
      isRunning = !result.done;
      return result;
    });
  };
  iterator.next = () => {
    const value = isRunning && pendingCallCount === 0 ? takeRow() : NO_ROW;
    return value === NO_ROW ? trackCall(originalNext.call(iterator)) : Promise.resolve({ value, done: false });
  };
  iterator.return = originalReturn && ((value) => trackCall(originalReturn.call(iterator, value)));
  iterator.throw = originalThrow && ((error) => trackCall(originalThrow.call(iterator, error)));
  return iterator;
}

export async function* iterateBatches<T>(stream: Readable, takeRow: TakeRow<T>): AsyncIterableIterator<T[]> {
  if (!stream.readableObjectMode) throw new TypeError('batches() requires objectMode: true');
  for await (const firstRow of stream) {
    const batch = [firstRow];
    for (let row = takeRow(); row !== NO_ROW; row = takeRow()) batch.push(row);
    yield batch;
  }
}

/** Uses a `highWaterMark` of 0, so that the query starts only when the response is sent. */
export function createWebStream(stream: Readable): ReadableStream {
  const iterator = stream[Symbol.asyncIterator]();
  const pull = async (controller: ReadableStreamDefaultController): Promise<void> => {
    const { done, value } = await iterator.next();
    // Fail the web stream, because a truncated download that closes normally would look complete.
    if (done && incompleteSources.get(stream) === 'cancel') throw createCancelledError();
    if (done) controller.close();
    else controller.enqueue(typeof value === 'string' ? Buffer.from(value, stream.readableEncoding ?? 'utf8') : value);
  };
  // Destroy the stream directly, because `iterator.return` would wait for a pending read.
  const cancel = (): void => {
    stream.destroy();
  };
  return new ReadableStream({ pull, cancel }, { highWaterMark: 0 });
}
