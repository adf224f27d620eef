// Implements `load`: validates and stages all rows, and then changes the table with exactly one statement.
import type * as api from 'presto-stream-client';
import { watchDeadline } from '../cursor/deadline.ts';
import { createPrestoError, markMayHaveCommitted, toError } from '../errors.ts';
import { isStatementTooLong } from '../insert/batch-sender.ts';
import { type JobContext, JobStatements } from '../job/statements.ts';
import { translateWriteFailure } from './failures.ts';
import { openSource } from './open-source.ts';
import type { LoadPlan } from './options.ts';
import { RowStager } from './row-stager.ts';
import type { LoadSource } from './source.ts';
import { type StagedRows, StatementBuilder } from './statements.ts';
import { getInsertProperties, resolveTarget, type Target } from './target.ts';

export { planLoad } from './options.ts';

export class LoadJob {
  readonly #abortController = new AbortController();
  #plan!: LoadPlan;
  #statements!: JobStatements;
  #target!: Target;
  #stager?: RowStager;
  /** The id of the statement that has changed the table. */
  #queryId: string | null = null;

  /** A statement that is already committing still succeeds. */
  stop(error: Error): void {
    this.#abortController.abort(error);
  }

  async run(plan: LoadPlan, context: JobContext): Promise<void> {
    const { signal } = this.#abortController;
    await using source = openSource(plan, signal);
    using _deadline = watchDeadline(plan, (error) => this.stop(error));
    this.#plan = plan;
    this.#statements = new JobStatements(context, plan.statementOptions, signal);
    try {
      await this.#loadSource(source);
    } catch (error) {
      // After a stop, the steps that it interrupts fail with errors of their own.
      throw signal.aborted && !Object(error).mayHaveCommitted ? signal.reason : error;
    } finally {
      this.#reportProgress('cleanup');
      // This also limits the time of the statements that remove the staging table.
      this.stop(new Error('the load has ended'));
      await this.#target?.properties.catch(() => {});
      await this.#stager?.removeStaging();
    }
  }

  async waitForResult(completion: Promise<void>): Promise<api.LoadResult> {
    await completion;
    return { rowCount: this.#stager!.rowCount, queryId: this.#queryId };
  }

  async #loadSource(source: LoadSource): Promise<void> {
    const plan = this.#plan;
    this.#assertNoTransaction();
    this.#reportProgress('preparing');
    this.#target = await resolveTarget(plan, source, this.#statements);
    // An unawaited START TRANSACTION has run by now.
    this.#assertNoTransaction();
    const stager = new RowStager(plan, this.#target, this.#statements, this.#abortController);
    this.#stager = stager;
    const rows = await stager.stageSource(source, () => this.#reportProgress('staging'));
    if (!rows.rowCount && !this.#isEmptySourceWritten()) return;
    try {
      await this.#writeRows(rows);
    } catch (error) {
      if (!rows.isInline || !isStatementTooLong(Object(error))) throw error;
      await this.#writeRows(await stager.stageInlineRows());
    }
  }

  #assertNoTransaction(): void {
    if (!this.#statements.session.transaction) return;
    throw createPrestoError('LOAD_IN_TRANSACTION', 'load cannot run in a transaction', {
      hint: 'load is already atomic',
    });
  }

  #isEmptySourceWritten(): boolean {
    const { mode, key, allowEmptySource } = this.#plan;
    if (this.#target.isNew) return true;
    if (mode !== 'replace' || key.length) return false;
    if (allowEmptySource) return true;
    throw createPrestoError('EMPTY_SOURCE', "the source has no rows, so mode: 'replace' would empty the table", {
      option: 'allowEmptySource',
      hint: 'set allowEmptySource: true if that is intended',
    });
  }

  async #writeRows(rows: StagedRows): Promise<void> {
    const target = this.#target;
    const builder = new StatementBuilder(this.#plan, target, rows);
    const properties = await getInsertProperties(target, target.catalog, target.isOverwritten ? 'OVERWRITE' : 'APPEND');
    this.#reportProgress('committing');
    try {
      this.#queryId = (await this.#statements.runQuery(builder.buildWrite(), { properties })).queryId;
    } catch (error) {
      throw translateWriteFailure(error, this.#plan);
    }
    if (target.isOverwritten) await this.#verifyOverwrite(builder, rows.rowCount);
  }

  /** Some combinations of a metastore and an object store lose or repeat rows when Hive overwrites a partition. */
  async #verifyOverwrite(builder: StatementBuilder, rowCount: number): Promise<void> {
    try {
      const storedRowCount = Number((await this.#statements.runDetached(builder.buildOverwrittenCount())).rows[0][0]);
      if (storedRowCount !== rowCount)
        throw createPrestoError(
          'ROW_COUNT_MISMATCH',
          `the replaced partitions have ${storedRowCount} rows, expected ${rowCount}`,
        );
    } catch (thrown) {
      const error = toError(thrown);
      markMayHaveCommitted(error);
      throw error;
    }
  }

  /** A failure of the callback stops the load, unless the table has already changed. */
  #reportProgress(phase: api.LoadProgress['phase']): void {
    const { rowCount = 0, byteCount = 0 } = this.#stager ?? {};
    const progress = { phase, rowCount, bytes: byteCount, queryId: this.#queryId };
    try {
      Promise.resolve(this.#plan.onProgress?.(progress)).catch((error: unknown) => this.stop(toError(error)));
    } catch (error) {
      this.stop(toError(error));
    }
  }
}
