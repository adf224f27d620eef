// Implements `insert`: sends batches of rows sequentially, and encodes the next batch while one is running.
import type * as api from 'presto-stream-client';
import { watchDeadline } from '../cursor/deadline.ts';
import { reportProgress } from '../cursor/progress.ts';
import { appendHint, toError } from '../errors.ts';
import { Loader } from '../native/loader.ts';
import type { StagedColumn } from '../native/types.ts';
import { quoteText } from '../sql/quote.ts';
import { sql } from '../sql/template.ts';
import { assertInsertsAppend } from './append-check.ts';
import { BatchSender, WRITER_LIMIT_PATTERN } from './batch-sender.ts';
import { describeTable, type TableDescription } from './columns.ts';
import { type JobContext, JobStatements } from '../job/statements.ts';
import { renderInlineBatch, renderLiteralRows, splitLiteralRows } from './literal.ts';
import type { InsertPlan } from './options.ts';
import { RowReader } from './row-reader.ts';

export { planInsert } from './options.ts';

/** The number of characters to serialize before yielding to the event loop. */
const GROUP_LENGTH = 32_768;

export class InsertJob {
  readonly #abortController = new AbortController();
  #plan!: InsertPlan;
  #statements!: JobStatements;
  #table!: TableDescription;
  #sender?: BatchSender;
  #statementCount = 0;
  /** The sum of the update counts that the server reported. */
  #rowCount = 0;

  /** A batch that is already committing is still counted. */
  stop(error: Error): void {
    this.#abortController.abort(error);
  }

  async run(plan: InsertPlan, context: JobContext): Promise<void> {
    const reader = new RowReader(plan.rows, GROUP_LENGTH, plan.batchSize);
    using resources = new DisposableStack();
    try {
      resources.use(watchDeadline(plan, (error) => this.stop(error)));
      this.#plan = plan;
      this.#statements = new JobStatements(context, plan.statementOptions, this.#abortController.signal);
      this.#table = await describeTable(plan, this.#statements);
      await this.#sendAllRows(reader);
    } catch (error) {
      reader.close();
      // If the pending batch fails, its error takes precedence.
      await this.#sender?.waitUntilIdle();
      throw error;
    }
  }

  /** Awaits `completion`, and sets `rowCount` on the result or the error. */
  async waitForResult(completion: Promise<void>): Promise<api.InsertResult> {
    try {
      await completion;
      return { rowCount: this.#rowCount };
    } catch (thrown) {
      const error = toError(thrown);
      Reflect.set(error, 'rowCount', this.#rowCount);
      throw error;
    }
  }

  async #sendAllRows(reader: RowReader): Promise<void> {
    const { signal } = this.#abortController;
    const { columns } = this.#table;
    reader.setColumns(columns);
    let input = await reader.readGroup(signal);
    using loader = new Loader({
      ...reader.describeSource(this.#plan.json),
      columns,
      binary: this.#plan.binary,
      hasExplicitColumns: Boolean(this.#plan.columns),
      key: [],
      isUpsert: false,
      isNewTable: false,
      stagesFiles: false,
    });
    while (input) {
      const output = await loader.runStep(input, signal);
      this.#sender ??= this.#createSender(output.columns!);
      await this.#sender.addRows(output.chunks.flatMap(splitLiteralRows));
      input = await reader.readGroup(signal);
    }
    await this.#sender?.finish();
  }

  #createSender(columns: StagedColumn[]): BatchSender {
    const names = sql.raw(columns.map(({ name }) => quoteText(name, '"')).join(', '));
    const values = sql.raw(columns.map((column) => column.literalConversion).join(', '));
    const insertClause = sql`INSERT INTO ${this.#plan.table} (${names}) SELECT ${values}`;
    return new BatchSender(
      {
        createStatement: (rows) => sql`${insertClause} FROM ${renderLiteralRows(renderInlineBatch(rows))}`,
        sendStatement: (statement, rowCount, isLast) => this.#sendStatement(statement, rowCount, isLast),
        parseWriterLimit: (error) => this.#parseWriterLimit(error),
      },
      this.#abortController,
      this.#plan.batchSize,
    );
  }

  async #sendStatement(statement: api.Sql, rowCount: number, isLast: boolean): Promise<void> {
    if (!isLast && !this.#statementCount) {
      const catalog = this.#statements.getCatalog(this.#plan.table);
      await assertInsertsAppend(this.#statements, catalog, this.#table.partitionNames.length > 0);
    }
    const result = await this.#statements.runQuery(statement).catch((error: Error) => {
      if (this.#statementCount && /in the same transaction/.test(error.message))
        appendHint(error, 'these rows need more than one INSERT, so use load outside the transaction');
      throw error;
    });
    this.#statementCount++;
    this.#rowCount += result.updateCount ?? rowCount;
    const fail = (error: Error): void => this.stop(error);
    reportProgress({ ...result, fail }, this.#plan.onProgress, { rowCount: this.#rowCount });
  }

  /** A failure aborts a transaction, so the batch cannot be sent again in one. */
  #parseWriterLimit(error: api.PrestoError): number | undefined {
    const match = WRITER_LIMIT_PATTERN.exec(error.message);
    return match && !error.mayHaveCommitted && !this.#statements.session.transaction ? Number(match[1]) : undefined;
  }
}
