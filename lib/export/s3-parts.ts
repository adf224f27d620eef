// Splits a stream into the parts of a multipart upload. It buffers one part while the previous one is uploading.
import { Writable } from 'node:stream';

/** The minimum size in S3 of every part except the last. */
const MIN_PART_BYTES = 5 * 1024 * 1024;
/** Stores such as R2 require equal part sizes. S3 allows only 10,000 parts, so the size grows after this count. */
const FIXED_SIZE_PART_COUNT = 5000;
const PARTS_PER_DOUBLING = 550;
/** The largest file that uses equal parts. A higher limit would increase the memory use of every file. */
const MAX_FIXED_SIZE_FILE_BYTES = 80e9;

/** Uploads one part, and returns its ETag. */
type SendPart = (partNumber: number, body: Buffer, signal: AbortSignal) => Promise<string | undefined>;

export class PartWriter extends Writable {
  readonly parts: { PartNumber: number; ETag?: string }[] = [];
  readonly #uploadPart: SendPart;
  readonly #basePartBytes: number;
  readonly #abortController = new AbortController();
  #pendingChunks: Buffer[] = [];
  #pendingBytes = 0;
  #currentUpload?: Promise<unknown>;

  constructor(maxBytes: number | undefined, uploadPart: SendPart) {
    super();
    this.#uploadPart = uploadPart;
    // Allow a 10% margin, because a file ends at the first row that exceeds `maxBytes`.
    this.#basePartBytes = Math.max(
      MIN_PART_BYTES,
      Math.ceil((1.1 * Math.min(maxBytes ?? Infinity, MAX_FIXED_SIZE_FILE_BYTES)) / FIXED_SIZE_PART_COUNT),
    );
  }

  /** Resolves when no part upload is in flight. */
  async waitUntilIdle(): Promise<void> {
    await this.#currentUpload?.catch(() => {});
  }

  override _write(chunk: Buffer, _encoding: unknown, callback: (error?: Error) => void): void {
    this.#pendingChunks.push(chunk);
    this.#pendingBytes += chunk.length;
    const sendFullParts = async (): Promise<void> => {
      while (this.#pendingBytes >= this.#partBytes) await this.#sendPart(this.#partBytes);
    };
    sendFullParts().then(() => callback(), callback);
  }

  override _final(callback: (error?: Error) => void): void {
    const lastUpload =
      this.#pendingBytes || !this.parts.length ? this.#sendPart(this.#pendingBytes) : Promise.resolve();
    lastUpload.then(() => this.#currentUpload).then(() => callback(), callback);
  }

  override _destroy(error: Error | null, callback: (error: Error | null) => void): void {
    this.#abortController.abort();
    callback(error);
  }

  get #partBytes(): number {
    const doublingCount = Math.max(0, Math.ceil((this.parts.length + 1 - FIXED_SIZE_PART_COUNT) / PARTS_PER_DOUBLING));
    return this.#basePartBytes * 2 ** doublingCount;
  }

  async #sendPart(partBytes: number): Promise<void> {
    const joined = Buffer.concat(this.#pendingChunks);
    this.#pendingChunks = [joined.subarray(partBytes)];
    this.#pendingBytes = joined.length - partBytes;
    await this.#currentUpload;
    const part: PartWriter['parts'][number] = { PartNumber: this.parts.length + 1 };
    this.parts.push(part);
    this.#currentUpload = this.#uploadPart(
      part.PartNumber,
      joined.subarray(0, partBytes),
      this.#abortController.signal,
    ).then((etag) => {
      part.ETag = etag;
    });
    this.#currentUpload.catch((error: Error) => this.destroy(error));
  }
}
