// Stages rows as Parquet files in a store, under an external Hive table.
import { resolve, sep } from 'node:path';
import type * as api from 'presto-stream-client';
import { createOptionError, toError } from '../errors.ts';
import { ExportDestination } from '../export/destination.ts';
import { CONTENT_TYPES } from '../export/options.ts';
import { forEachFile, type Store } from '../export/store.ts';
import { FileWriters, type OpenFile } from '../export/writers.ts';
import { formatInsertBehaviorProperty } from '../insert/append-check.ts';
import type { ChunkEvent } from '../native/operation.ts';
import { moveToBuffer } from '../native/payload.ts';
import type { StagedColumn } from '../native/types.ts';
import { TIMEOUTS } from '../options/timeouts.ts';
import { sql } from '../sql/template.ts';
import { raceWithAbort } from '../timers.ts';
import { emitLeftoverWarning } from './failures.ts';
import type { LoadPlan } from './options.ts';
import type { StagingTable } from './staging-table.ts';
import type { Staging } from './staging.ts';
import type { Target } from './target.ts';

/** Hive ignores this file. It makes the directory exist, which an external table requires. */
const MARKER_NAME = '_marker';
const MAX_UPLOAD_BYTES = 100e6;

export class FileStaging implements Staging {
  readonly conversionField = 'fileConversion';
  readonly #table: StagingTable;
  readonly #destination: ExportDestination;
  readonly #store: Store;
  readonly #signal: AbortSignal;
  readonly #writers: FileWriters;
  readonly #unpublishedNames: string[] = [];
  /** The files that may be visible, even if their publication has failed. */
  readonly #publishedNames: string[] = [];
  #publication?: Promise<void>;
  #openFile?: OpenFile;

  constructor(table: StagingTable, plan: LoadPlan, abortController: AbortController) {
    const { location, storage } = plan.staging;
    this.#table = table;
    this.#destination = new ExportDestination('staging.location', `${location!.replace(/\/$/, '')}/{}`, storage);
    this.#store = this.#destination.store;
    this.#signal = abortController.signal;
    this.#writers = new FileWriters((error) => abortController.abort(error));
    this.#signal.addEventListener('abort', () => this.#writers.fail(toError(this.#signal.reason)));
  }

  async prepare(columns: StagedColumn[]): Promise<void> {
    await this.#writers.raceWithFailure(this.#destination.resolveLocation());
    // Removing a file that does not exist shows that files may be removed.
    await this.#writers.raceWithFailure(this.#store.removeFile(`${this.#table.name}/${MARKER_NAME}`));
    await this.#writers.endFile(await this.#createFile(MARKER_NAME, true));
    await this.#publishFiles();
    const definitions = sql.raw(columns.map(({ stagedName, stagedType }) => `${stagedName} ${stagedType}`).join(', '));
    await this.#table.create(
      sql`(${definitions}) WITH (format = 'PARQUET', external_location = ${this.#getUrl()})`,
      this.#signal,
    );
  }

  async writeChunk({ file, payload, rowCount }: ChunkEvent): Promise<void> {
    const { index, isLast } = file!;
    this.#openFile ??= await this.#createFile(`${index}.parquet`, isLast);
    await this.#writers.writeChunk(this.#openFile, moveToBuffer(payload), rowCount);
    if (!isLast) return;
    await this.#writers.endFile(this.#openFile);
    this.#openFile = undefined;
  }

  async finish(): Promise<api.Sql> {
    await this.#publishFiles();
    return this.#table.identifier;
  }

  async remove(): Promise<void> {
    await this.#table.drop();
    try {
      this.#table.assertIsUnused();
      await raceWithAbort(
        this.#removeFiles(),
        AbortSignal.timeout(TIMEOUTS.cleanupMs + 100 * this.#publishedNames.length),
      );
    } catch (cause) {
      emitLeftoverWarning(`the staged files in ${this.#getUrl()}`, cause);
    }
    this.#store.close?.();
  }

  #getUrl(): string {
    const location = this.#store.getLocation(this.#table.name);
    // Hive does not decode percent escapes.
    return this.#destination.isInCloud
      ? location
      : `file:///${resolve(location).replaceAll(sep, '/').replace(/^\//, '')}`;
  }

  #createFile(fileName: string, isSingleWrite: boolean): Promise<OpenFile> {
    const name = `${this.#table.name}/${fileName}`;
    this.#unpublishedNames.push(name);
    return this.#writers.openFile(this.#store, name, {
      contentType: CONTENT_TYPES.parquet,
      isSingleWrite,
      maxBytes: MAX_UPLOAD_BYTES,
    });
  }

  async #publishFiles(): Promise<void> {
    await this.#writers.waitUntilFinished();
    this.#publication = forEachFile(this.#unpublishedNames.splice(0), async (name) => {
      this.#writers.throwIfFailed();
      this.#publishedNames.push(name);
      await this.#store.publishFile(name, true);
    });
    await this.#writers.raceWithFailure(this.#publication);
  }

  async #removeFiles(): Promise<void> {
    await this.#writers.waitUntilClosed();
    await this.#publication?.catch(() => {});
    try {
      await forEachFile(this.#publishedNames, (name) => this.#store.unpublishFile(name), { continueOnError: true });
    } finally {
      await this.#store.cleanUp();
    }
  }
}

/** Throws unless the staging table would be in a Hive catalog. */
export async function assertCanStageFiles({ catalog }: StagingTable, target: Target): Promise<void> {
  if ((await target.properties).has(formatInsertBehaviorProperty(catalog))) return;
  throw createOptionError(
    `staging.schema must be in a Hive catalog to use staging.location, got the catalog ${JSON.stringify(catalog)}`,
    {
      option: 'staging.schema',
    },
  );
}
