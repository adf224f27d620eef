// Makes an incomplete Arrow stream invalid. Readers accept a stream that ends between two messages, and apache-arrow
// ignores the error of its source.
import type { Readable } from 'node:stream';
import { sleep } from '../timers.ts';

/**
 * The metadata of an empty record batch whose body has 8 bytes, without that body. apache-arrow would treat a stream
 * that ends inside the metadata as complete.
 */
const MESSAGE_WITHOUT_BODY =
  '/////1AAAAAUAAAAAAAAAAwAGgAYABMAFAAEAAwAAAAIAAAAAAAAAAAAAAAAAAADEAAAAAQACgAMAAAACAAEAAoAAAAIAAAADAAAAAAAAAAAAAAAAAAAAA==';
const FLUSH_TIMEOUT_MS = 1000;
const FLUSH_POLL_MS = 5;

export function createArrowTrailer(): Buffer {
  return Buffer.from(MESSAGE_WITHOUT_BODY, 'base64');
}

/** Resolves when `sink` has written all of `source`, or after a timeout. `pipeline` discards the rest on an error. */
export async function waitUntilFlushed(source: Readable, sink: object): Promise<void> {
  for (let elapsedMs = 0; elapsedMs < FLUSH_TIMEOUT_MS; elapsedMs += FLUSH_POLL_MS) {
    if (!source.readableLength && !Reflect.get(sink, 'writableLength')) return;
    await sleep(FLUSH_POLL_MS);
  }
}
