// A source of files, or of the bytes of one file.
import { createReadStream } from 'node:fs';
import * as fs from 'node:fs/promises';
import { compose } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { createGunzip } from 'node:zlib';
import { createPrestoError, getErrorCode, getErrorMessage } from '../errors.ts';
import { type Source, SourceIterator } from '../insert/source-iterator.ts';
import { inferColumns } from '../native/loader.ts';
import type { FileSpec, InferredColumn, LoadSpec } from '../native/types.ts';
import { raceWithAbort } from '../timers.ts';
import { listFiles, resolveFormat } from './files.ts';
import type { LoadPlan } from './options.ts';
import type { LoadSource } from './source.ts';
import { Spool } from './spool.ts';

const GZIP_MAGIC = Buffer.of(0x1f, 0x8b);

export class FileSource implements LoadSource {
  readonly #plan: LoadPlan;
  readonly #signal: AbortSignal;
  readonly #input: (string | URL)[] | SourceIterator;
  readonly #spool = new Spool();
  #files?: FileSpec[];

  constructor(input: { paths: (string | URL)[] } | { chunks: Source }, plan: LoadPlan, signal: AbortSignal) {
    this.#input = 'paths' in input ? input.paths : new SourceIterator(input.chunks);
    this.#plan = plan;
    this.#signal = signal;
  }

  get hasKeyedRows(): boolean {
    return this.#files!.some(({ format }) => format.format === 'jsonl');
  }

  async inferColumns(names: string[] | undefined): Promise<InferredColumn[]> {
    const declaredNames = this.#plan.create!.columns.map(({ name }) => name);
    return inferColumns({ files: await this.#getFiles(), names, declaredNames }, this.#signal);
  }

  async open(): Promise<Pick<LoadSpec, 'source' | 'json'>> {
    return { source: { type: 'files', files: await this.#getFiles() }, json: this.#plan.json };
  }

  async readInput(): Promise<undefined> {}

  async [Symbol.asyncDispose](): Promise<void> {
    if (this.#input instanceof SourceIterator) this.#input.close();
    await this.#spool[Symbol.asyncDispose]();
  }

  async #getFiles(): Promise<FileSpec[]> {
    if (this.#files) return this.#files;
    const input = this.#input;
    const files =
      input instanceof SourceIterator ? [await this.#spoolStream(input)] : await listFiles(input, this.#plan);
    for (const file of files) await this.#makeSeekable(file);
    this.#files = files;
    return files;
  }

  async #spoolStream(iterator: SourceIterator): Promise<FileSpec> {
    const format = resolveFormat('', this.#plan);
    const path = await this.#spool.writeFile(() => readChunks(iterator, this.#signal), this.#signal);
    return { path, name: undefined, format, partitionValues: [] };
  }

  /** Replaces a pipe, or a columnar file that is compressed as a whole, with a temporary file. */
  async #makeSeekable(file: FileSpec): Promise<void> {
    this.#signal.throwIfAborted();
    if (!(await fs.stat(file.path)).isFile())
      file.path = await this.#spool.writeFile(() => createReadStream(file.path), this.#signal);
    if (file.format.format !== 'parquet' && file.format.format !== 'arrow') return;
    const magic = await buffer(createReadStream(file.path, { end: 1 }));
    if (!magic.equals(GZIP_MAGIC)) return;
    try {
      file.path = await this.#spool.writeFile(() => compose(createReadStream(file.path), createGunzip()), this.#signal);
    } catch (cause) {
      if (!String(getErrorCode(cause)).startsWith('Z_')) throw cause;
      throw createPrestoError(
        'MALFORMED_SOURCE',
        `${file.name ?? 'the stream'}: invalid gzip data: ${getErrorMessage(cause)}`,
        { cause },
      );
    }
  }
}

async function* readChunks(iterator: SourceIterator, signal: AbortSignal): AsyncGenerator {
  for (;;) {
    const next = await raceWithAbort(Promise.resolve(iterator.trackStatements(() => iterator.next())), signal);
    if (next.done) break;
    yield next.value;
  }
  iterator.assertComplete();
}
