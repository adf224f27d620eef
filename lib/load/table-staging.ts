// Stages rows through statements. Each literal is stored whole, so the staging table needs only a varchar column.
import type * as api from 'presto-stream-client';
import { getErrorCode } from '../errors.ts';
import { BatchSender } from '../insert/batch-sender.ts';
import type { JobStatements } from '../job/statements.ts';
import { renderLiteral, renderLiteralRows, splitLiteralRows } from '../insert/literal.ts';
import type { ChunkEvent } from '../native/operation.ts';
import { sql } from '../sql/template.ts';
import type { StagingTable } from './staging-table.ts';
import type { Staging } from './staging.ts';
import { getInsertProperties, type Target } from './target.ts';

/** Statistics take almost half the time of an INSERT into Iceberg, and a staging table has no use for them. */
const STATISTICS_PROPERTIES = [
  'collect_extended_statistics_on_write',
  'extended_statistics_collect_on_write',
  'collect_column_statistics_on_write',
];

export class TableStaging implements Staging {
  readonly conversionField = 'literalConversion';
  readonly #table: StagingTable;
  readonly #sender: BatchSender;
  readonly #signal: AbortSignal;
  readonly #target: Target;
  readonly #statements: JobStatements;
  #maySkipStatistics = true;

  constructor(table: StagingTable, target: Target, statements: JobStatements, abortController: AbortController) {
    const createStatement = (rows: string[]): api.Sql =>
      sql`INSERT INTO ${table.identifier} VALUES ${renderLiteral(rows)}`;
    const sendStatement = (statement: api.Sql): Promise<void> => this.#sendStatement(statement);
    this.#target = target;
    this.#statements = statements;
    this.#table = table;
    this.#sender = new BatchSender({ createStatement, sendStatement }, abortController);
    this.#signal = abortController.signal;
  }

  prepare(): Promise<void> {
    return this.#table.create(sql`(j varchar)`, this.#signal);
  }

  writeChunk(chunk: ChunkEvent): Promise<void> {
    return this.writeRows(splitLiteralRows(chunk));
  }

  writeRows(rows: string[]): Promise<void> {
    return this.#sender.addRows(rows);
  }

  async finish(): Promise<api.Sql> {
    await this.#sender.finish();
    return renderLiteralRows(this.#table.identifier);
  }

  async remove(): Promise<void> {
    await this.#sender.waitUntilIdle().catch(() => {});
    await this.#table.drop();
  }

  async #sendStatement(statement: api.Sql): Promise<void> {
    const { catalog } = this.#table;
    const properties = await getInsertProperties(this.#target, catalog, 'APPEND');
    const knownProperties = await this.#target.properties;
    for (const name of this.#maySkipStatistics ? STATISTICS_PROPERTIES : []) {
      const qualifiedName = `${catalog.toLowerCase()}.${name}`;
      if (knownProperties.has(qualifiedName)) properties[qualifiedName] = 'false';
    }
    this.#signal.throwIfAborted();
    try {
      await this.#statements.runDetached(statement, properties);
    } catch (error) {
      // Access control may forbid the property, in which case the statement has not run.
      if (!this.#maySkipStatistics || getErrorCode(error) !== 'PERMISSION_DENIED') throw error;
      this.#maySkipStatistics = false;
      await this.#sendStatement(statement);
    }
  }
}
