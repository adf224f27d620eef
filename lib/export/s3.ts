// A store for an S3 prefix. A multipart upload is invisible until it is completed, so staging needs no copy.
import type { Writable } from 'node:stream';
import type * as s3 from '@aws-sdk/client-s3';
import { PartWriter } from './s3-parts.ts';
import { requirePeer } from '../peer-dependencies.ts';
import {
  type Backup,
  type StagedFileOptions,
  forEachFile,
  validateStorageClient,
  createStagingName,
  type Store,
} from './store.ts';

interface Upload {
  id: { Bucket: string; Key: string; UploadId: string | undefined };
  writer: PartWriter;
}

export class S3Store implements Store {
  readonly #sdk = requirePeer<typeof s3>('@aws-sdk/client-s3', 'exporting to s3://');
  readonly #client: s3.S3Client;
  readonly #ownsClient: boolean;
  readonly #bucket: string;
  readonly #prefix: string;
  readonly #stagingName = createStagingName();
  /** The incomplete uploads, keyed by file name. */
  readonly #uploads = new Map<string, Upload>();
  readonly #backups = new Set<string>();

  constructor(bucket: string, prefix: string, storage?: object) {
    this.#client =
      validateStorageClient(storage, 'send', 'an S3Client of @aws-sdk/client-s3 for s3://') ??
      new this.#sdk.S3Client({ followRegionRedirects: true });
    this.#ownsClient = !storage;
    this.#bucket = bucket;
    this.#prefix = prefix;
  }

  getLocation(name: string): string {
    return `s3://${this.#bucket}/${this.#prefix}${name}`;
  }

  async listFiles(namePrefix: string, depth: number): Promise<string[]> {
    // A directory bucket lists only a prefix that ends in a slash.
    const Prefix = this.#bucket.endsWith('--x-s3') ? this.#prefix : this.#prefix + namePrefix;
    const request = { Bucket: this.#bucket, Prefix, Delimiter: depth ? undefined : '/' };
    const names: string[] = [];
    let ContinuationToken: string | undefined;
    do {
      const page = await this.#client.send(new this.#sdk.ListObjectsV2Command({ ...request, ContinuationToken }));
      names.push(...(page.Contents ?? []).map(({ Key }) => Key!.slice(this.#prefix.length)));
      ContinuationToken = page.NextContinuationToken;
    } while (ContinuationToken);
    return names;
  }

  async stageFile(name: string, { contentType, maxBytes }: StagedFileOptions): Promise<Writable> {
    const request = { ...this.#getObjectId(name), ContentType: contentType };
    const { UploadId } = await this.#client.send(new this.#sdk.CreateMultipartUploadCommand(request));
    const id = { ...this.#getObjectId(name), UploadId };
    const writer = new PartWriter(maxBytes, async (PartNumber, Body, abortSignal) => {
      const command = new this.#sdk.UploadPartCommand({ ...id, PartNumber, Body });
      return (await this.#client.send(command, { abortSignal })).ETag;
    });
    this.#uploads.set(name, { id, writer });
    return writer;
  }

  async backUpFile(name: string): Promise<Backup> {
    const backupName = `${this.#stagingName}/${name}`;
    this.#backups.add(backupName);
    try {
      await this.#copyObject(name, backupName);
    } catch (error) {
      // CopyObject is limited to 5 GB and requires read permission, which an export does not otherwise need.
      if (![400, 403, 404, 501].includes(getHttpStatus(error))) throw error;
      this.#backups.delete(backupName);
      return getHttpStatus(error) === 404 ? 'absent' : 'impossible';
    }
    return { location: this.getLocation(backupName), restore: () => this.#copyObject(backupName, name) };
  }

  async publishFile(name: string, mayReplace: boolean): Promise<boolean> {
    const { id, writer } = this.#uploads.get(name)!;
    const request = { ...id, MultipartUpload: { Parts: writer.parts }, IfNoneMatch: mayReplace ? undefined : '*' };
    try {
      await this.#client.send(new this.#sdk.CompleteMultipartUploadCommand(request));
    } catch (error) {
      if (mayReplace) throw error;
      // This export's first attempt may have created the object, if its response was lost.
      if ([409, 412].includes(getHttpStatus(error)))
        return getResponseMetadata(error).attempts !== 1 && this.#wasCompleted(name);
      // Some stores have no conditional writes.
      if (getHttpStatus(error) === 501) return this.publishFile(name, true);
      throw error;
    }
    this.#uploads.delete(name);
    return true;
  }

  async unpublishFile(name: string): Promise<void> {
    if (await this.#wasCompleted(name)) await this.removeFile(name);
  }

  async removeFile(name: string): Promise<void> {
    await this.#client.send(new this.#sdk.DeleteObjectCommand(this.#getObjectId(name)));
  }

  cleanUp(): Promise<void> {
    const abortUpload = async ({ id, writer }: Upload): Promise<void> => {
      await writer.waitUntilIdle();
      await this.#client.send(new this.#sdk.AbortMultipartUploadCommand(id)).catch((error: unknown) => {
        if (getHttpStatus(error) !== 404) throw error;
      });
    };
    const removeLeftover = (leftover: Upload | string): Promise<void> =>
      typeof leftover === 'string' ? this.removeFile(leftover) : abortUpload(leftover);
    const leftovers = [...this.#uploads.values(), ...this.#backups];
    this.#uploads.clear();
    this.#backups.clear();
    return forEachFile(leftovers, removeLeftover, { continueOnError: true });
  }

  close(): void {
    if (this.#ownsClient) this.#client.destroy();
  }

  /** While the upload is still open, an object with the same name belongs to another writer. */
  async #wasCompleted(name: string): Promise<boolean> {
    const upload = this.#uploads.get(name);
    if (!upload) return true;
    const listing = this.#client.send(new this.#sdk.ListPartsCommand({ ...upload.id, MaxParts: 1 }));
    return listing.then(
      () => false,
      (error: unknown) => getHttpStatus(error) === 404,
    );
  }

  #getObjectId(name: string): { Bucket: string; Key: string } {
    return { Bucket: this.#bucket, Key: this.#prefix + name };
  }

  async #copyObject(sourceName: string, targetName: string): Promise<void> {
    const CopySource = `${this.#bucket}/${this.#prefix}${sourceName}`.split('/').map(encodeURIComponent).join('/');
    await this.#client.send(new this.#sdk.CopyObjectCommand({ ...this.#getObjectId(targetName), CopySource }));
  }
}

function getResponseMetadata(error: unknown): s3.S3ServiceException['$metadata'] {
  return Object(error).$metadata ?? {};
}

function getHttpStatus(error: unknown): number {
  return getResponseMetadata(error).httpStatusCode ?? 0;
}
