// Copies streams to temporary files, because parsing may need to seek, or to read a source twice.
import { createWriteStream } from 'node:fs';
import * as fs from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { emitLeftoverWarning } from './failures.ts';

export class Spool implements AsyncDisposable {
  #directory?: string;
  #fileCount = 0;

  /** Returns the path of a new file with the chunks that `openChunks` returns. */
  async writeFile(openChunks: () => AsyncIterable<unknown>, signal: AbortSignal): Promise<string> {
    this.#directory ??= await fs.mkdtemp(join(tmpdir(), 'presto-stream-'));
    const path = join(this.#directory, String(this.#fileCount++));
    await pipeline(openChunks(), createWriteStream(path), { signal });
    return path;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    const directory = this.#directory;
    if (!directory) return;
    // The table may have changed, so this must not fail the load.
    await fs
      .rm(directory, { recursive: true, force: true, maxRetries: 3 })
      .catch((cause: unknown) => emitLeftoverWarning(directory, cause));
  }
}
