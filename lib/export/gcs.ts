// A store for a Google Cloud Storage prefix. Files are uploaded under a hidden prefix, then copied within the bucket.
import type { Writable } from 'node:stream';
import type * as gcs from '@google-cloud/storage';
import { getErrorCode } from '../errors.ts';
import { requirePeer } from '../peer-dependencies.ts';
import { sleep } from '../timers.ts';
import {
  type Backup,
  type StagedFileOptions,
  forEachFile,
  validateStorageClient,
  createStagingName,
  type Store,
} from './store.ts';

/**
 * Without a chunk size, the SDK keeps one request open, which it can neither retry nor abort when the stream is
 * destroyed.
 */
const CHUNK_BYTES = 8 * 1024 * 1024;
const RETRY_DELAYS_MS = [100, 500, 2000, 8000];
/** The custom metadata key that identifies the export that wrote an object. */
const EXPORT_ID_METADATA_KEY = 'presto-stream-export';

export class GcsStore implements Store {
  readonly #client: gcs.Storage;
  readonly #bucketName: string;
  readonly #prefix: string;
  readonly #stagingName = createStagingName();
  /** The staged files and the backups. */
  readonly #temporaryFiles: gcs.File[] = [];
  readonly #stagedFiles = new Map<string, gcs.File>();

  constructor(bucket: string, prefix: string, storage?: object) {
    this.#client =
      validateStorageClient<gcs.Storage>(storage, 'bucket', 'a Storage of @google-cloud/storage for gs://') ??
      new (requirePeer<typeof gcs>('@google-cloud/storage', 'exporting to gs://').Storage)();
    this.#bucketName = bucket;
    this.#prefix = prefix;
  }

  getLocation(name: string): string {
    return `gs://${this.#bucketName}/${this.#prefix}${name}`;
  }

  async listFiles(namePrefix: string, depth: number): Promise<string[]> {
    const [files] = await this.#createBucket().getFiles({
      prefix: this.#prefix + namePrefix,
      ...(!depth && { delimiter: '/' }),
    });
    return files.map((file) => file.name.slice(this.#prefix.length));
  }

  async stageFile(name: string, { contentType, isSingleWrite }: StagedFileOptions): Promise<Writable> {
    const file = this.#createTemporaryFile();
    this.#stagedFiles.set(name, file);
    return file.createWriteStream({
      contentType,
      metadata: { metadata: { [EXPORT_ID_METADATA_KEY]: this.#stagingName } },
      // The SDK retries a failed upload only if it has a precondition.
      preconditionOpts: { ifGenerationMatch: 0 },
      chunkSize: isSingleWrite ? undefined : CHUNK_BYTES,
    });
  }

  async backUpFile(name: string): Promise<Backup> {
    const original = this.#getFile(name);
    const backup = this.#createTemporaryFile();
    try {
      await runWithRetries(() => original.copy(backup));
    } catch (error) {
      if (getErrorCode(error) === 404) return 'absent';
      throw error;
    }
    const restore = async (): Promise<void> => {
      await runWithRetries(() => backup.copy(original));
    };
    return { location: backup.cloudStorageURI.href, restore };
  }

  async publishFile(name: string, mayReplace: boolean): Promise<boolean> {
    const createCopyOptions = (): gcs.CopyOptions => (mayReplace ? {} : { preconditionOpts: { ifGenerationMatch: 0 } });
    try {
      await runWithRetries(() => this.#stagedFiles.get(name)!.copy(this.#getFile(name), createCopyOptions()));
      return true;
    } catch (error) {
      if (getErrorCode(error) !== 412) throw error;
      // This export's first attempt may have created the object, if its response was lost.
      return this.#isWrittenByThisExport(name);
    }
  }

  async unpublishFile(name: string): Promise<void> {
    if (await this.#isWrittenByThisExport(name)) await this.removeFile(name);
  }

  removeFile(name: string): Promise<void> {
    return removeFile(this.#getFile(name));
  }

  cleanUp(): Promise<void> {
    return forEachFile(this.#temporaryFiles.splice(0), removeFile, { continueOnError: true });
  }

  /**
   * The SDK mutates `retryOptions` during a request and restores it incorrectly after concurrent ones, so each gets a
   * copy.
   */
  #createBucket(): gcs.Bucket {
    const client: gcs.Storage = Object.create(this.#client, {
      retryOptions: { value: { ...this.#client.retryOptions }, enumerable: true },
    });
    return client.bucket(this.#bucketName);
  }

  #getFile(name: string): gcs.File {
    return this.#createBucket().file(this.#prefix + name);
  }

  #createTemporaryFile(): gcs.File {
    const file = this.#getFile(`${this.#stagingName}/${this.#temporaryFiles.length}`);
    this.#temporaryFiles.push(file);
    return file;
  }

  async #isWrittenByThisExport(name: string): Promise<boolean> {
    const file = this.#getFile(name);
    const [exists] = await file.exists();
    return exists && (await file.getMetadata())[0].metadata?.[EXPORT_ID_METADATA_KEY] === this.#stagingName;
  }
}

async function removeFile(file: gcs.File): Promise<void> {
  await runWithRetries(() => file.delete({ ignoreNotFound: true }));
}

/** The SDK does not retry copies or deletes, although these are idempotent. */
async function runWithRetries<T>(sendRequest: () => Promise<T>): Promise<T> {
  for (const delayMs of RETRY_DELAYS_MS) {
    try {
      return await sendRequest();
    } catch (error) {
      if (!/^(408|429|5\d\d|E[A-Z_]+)$/.test(String(getErrorCode(error)))) throw error;
    }
    await sleep(delayMs * (0.5 + Math.random()));
  }
  return sendRequest();
}
