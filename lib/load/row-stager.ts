// Validates all rows of a source, and stages them unless they fit one statement.
import type * as api from 'presto-stream-client';
import { createOptionError } from '../errors.ts';
import { DEFAULT_MAX_LENGTH } from '../insert/batch-sender.ts';
import { findColumn } from '../insert/columns.ts';
import type { JobStatements } from '../job/statements.ts';
import { renderInlineBatch, renderLiteralRows, splitLiteralRows } from '../insert/literal.ts';
import { Loader, type StepOutput } from '../native/loader.ts';
import type { ChunkEvent } from '../native/operation.ts';
import type { StagedColumn } from '../native/types.ts';
import { sql } from '../sql/template.ts';
import { translateWriteFailure } from './failures.ts';
import { assertCanStageFiles, FileStaging } from './file-staging.ts';
import type { LoadPlan } from './options.ts';
import type { LoadSource } from './source.ts';
import { StagingTable } from './staging-table.ts';
import type { Staging } from './staging.ts';
import { type StagedRows, StatementBuilder } from './statements.ts';
import { TableStaging } from './table-staging.ts';
import type { Target } from './target.ts';

/** The conversion pauses while more than this waits to be staged. */
const MAX_QUEUED_BYTES = 16 << 20;

export class RowStager {
  /** The numbers of rows that have been validated, and of bytes that they were encoded as. */
  rowCount = 0;
  byteCount = 0;
  readonly #plan: LoadPlan;
  readonly #target: Target;
  readonly #statements: JobStatements;
  readonly #abortController: AbortController;
  readonly #stagingTable: StagingTable;
  #columns: StagedColumn[] = [];
  /** The rows so far, while they fit one statement. */
  #inlineRows: string[] = [];
  #inlineLength = 0;
  #staging?: Staging;
  #pendingWrites: Promise<void> = Promise.resolve();
  #queuedBytes = 0;

  constructor(plan: LoadPlan, target: Target, statements: JobStatements, abortController: AbortController) {
    this.#plan = plan;
    this.#target = target;
    this.#statements = statements;
    this.#abortController = abortController;
    this.#stagingTable = new StagingTable(plan, statements);
  }

  async stageSource(source: LoadSource, onProgress: () => void): Promise<StagedRows> {
    const { columns, mode, binary, staging } = this.#plan;
    using loader = new Loader({
      ...(await source.open(this.#target.columns)),
      columns: this.#target.columns,
      binary,
      hasExplicitColumns: Boolean(columns),
      key: this.#target.keyColumns.map(({ name }) => name),
      isUpsert: mode === 'upsert' && !this.#target.isNew,
      isNewTable: this.#target.isNew,
      stagesFiles: Boolean(staging.location),
    });
    // Each write waits for this, because a session runs one statement at a time.
    this.#pendingWrites = this.#waitUntilWritable();
    this.#pendingWrites.catch((error: unknown) => this.#abortController.abort(error));
    try {
      await this.#convertSource(loader, source, onProgress);
      await this.#pendingWrites;
    } catch (error) {
      this.#abortController.abort(error);
      await this.#pendingWrites.catch(() => {});
      throw error;
    }
    const presentColumns = this.#columns.filter((column) => column.isPresent);
    if (this.rowCount) this.#assertHasKey(presentColumns);
    // With the `columns` option, a key that no object has is NULL like any other missing key.
    const writesAllColumns = !this.rowCount || !presentColumns.length || (Boolean(columns) && source.hasKeyedRows);
    if (!writesAllColumns) this.#columns = presentColumns;
    return this.#staging ? this.#finishStaging(this.#staging) : this.#describeInlineRows(this.#inlineRows);
  }

  /** Stages the rows that were to be part of the statement, after the server has rejected that as too long. */
  async stageInlineRows(): Promise<StagedRows> {
    return this.#finishStaging(await this.#startTableStaging());
  }

  async removeStaging(): Promise<void> {
    await this.#staging?.remove();
  }

  async #waitUntilWritable(): Promise<void> {
    await this.#target.properties;
    if (this.#plan.staging.location) await assertCanStageFiles(this.#stagingTable, this.#target);
  }

  async #convertSource(loader: Loader, source: LoadSource, onProgress: () => void): Promise<void> {
    const { signal } = this.#abortController;
    let input = await source.readInput();
    for (;;) {
      // The next input is read while Rust converts this one.
      const step = loader.runStep(input, signal);
      const nextInput = input && source.readInput();
      nextInput?.catch(() => {});
      const output = await step;
      this.#enqueueOutput(output, onProgress);
      if (output.isDone) return;
      if (this.#queuedBytes > MAX_QUEUED_BYTES) await this.#pendingWrites;
      input = await nextInput;
    }
  }

  #enqueueOutput({ columns, rowCount, chunks }: StepOutput, onProgress: () => void): void {
    const byteCount = chunks.reduce((sum, chunk) => sum + chunk.payload.length, 0);
    this.#columns = columns ?? this.#columns;
    this.#queuedBytes += byteCount;
    this.#pendingWrites = this.#pendingWrites.then(async () => {
      await this.#writeChunks(chunks);
      this.#queuedBytes -= byteCount;
      this.byteCount += byteCount;
      this.rowCount = rowCount;
      onProgress();
    });
    this.#pendingWrites.catch((error: unknown) => this.#abortController.abort(error));
  }

  async #writeChunks(chunks: ChunkEvent[]): Promise<void> {
    for (const chunk of chunks) {
      this.#abortController.signal.throwIfAborted();
      if (chunk.file && !this.#staging)
        await this.#startStaging(new FileStaging(this.#stagingTable, this.#plan, this.#abortController));
      if (this.#staging) {
        await this.#staging.writeChunk(chunk);
        continue;
      }
      this.#inlineLength += chunk.payload.length;
      this.#inlineRows = this.#inlineRows.concat(splitLiteralRows(chunk));
      if (this.#inlineLength > DEFAULT_MAX_LENGTH) await this.#startTableStaging();
    }
  }

  async #startTableStaging(): Promise<Staging> {
    const staging = new TableStaging(this.#stagingTable, this.#target, this.#statements, this.#abortController);
    await this.#startStaging(staging);
    await staging.writeRows(this.#inlineRows.splice(0));
    return staging;
  }

  async #startStaging(staging: Staging): Promise<void> {
    this.#staging = staging;
    await this.#assertModeIsSupported();
    await staging.prepare(this.#columns);
  }

  /** Plans the statement, so that a connector that cannot run it fails the load before the rows are staged. */
  async #assertModeIsSupported(): Promise<void> {
    if (this.#plan.mode === 'append' || this.#target.isNew || this.#target.isOverwritten) return;
    this.#assertHasKey(this.#columns);
    const statement = new StatementBuilder(this.#plan, this.#target, this.#describeInlineRows([])).buildWrite();
    await this.#statements.runQuery(sql`EXPLAIN ${statement}`).catch((error: unknown) => {
      throw translateWriteFailure(error, this.#plan);
    });
  }

  #assertHasKey(columns: StagedColumn[]): void {
    const missingColumn = this.#target.keyColumns.find(({ name }) => !findColumn(columns, name));
    if (missingColumn)
      throw createOptionError(`key has ${JSON.stringify(missingColumn.name)}, which is not in the source`, {
        option: 'key',
      });
  }

  async #finishStaging(staging: Staging): Promise<StagedRows> {
    return this.#describeRows(await staging.finish(), staging.conversionField, false);
  }

  #describeInlineRows(rows: string[]): StagedRows {
    return this.#describeRows(renderLiteralRows(renderInlineBatch(rows)), 'literalConversion', true);
  }

  #describeRows(relation: api.Sql, conversionField: Staging['conversionField'], isInline: boolean): StagedRows {
    const columns = this.#columns.map((column) => ({
      ...findColumn(this.#target.columns, column.name)!,
      conversion: column[conversionField],
      hasNulls: column.hasNulls,
    }));
    return { relation, rowCount: this.rowCount, isInline, columns };
  }
}
