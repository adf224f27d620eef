// Writes to standard output, and detects partial writes.
import { createWriteStream } from 'node:fs';
import { Socket } from 'node:net';
import { pipeline } from 'node:stream/promises';

// Each result of a script adds listeners that `pipeline` does not remove.
process.stdout.setMaxListeners(0);

/** Resolves when the operating system has accepted every byte. */
export async function copyToStdout(source: AsyncIterable<unknown>): Promise<void> {
  // If standard output is a file, `process.stdout` treats a short write as a complete one.
  if (!(process.stdout instanceof Socket)) return pipeline(source, createWriteStream('', { fd: 1, autoClose: false }));
  await pipeline(source, process.stdout, { end: false });
  await new Promise<void>((resolve, reject) => {
    process.stdout.once('error', reject).write('', (error) => (error ? reject(error) : resolve()));
  });
}
