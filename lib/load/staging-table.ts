// The temporary table through which the engine reads the staged rows.
import type * as api from 'presto-stream-client';
import { appendHint, PrestoError } from '../errors.ts';
import type { JobStatements } from '../job/statements.ts';
import { SqlIdentifier } from '../sql/fragments.ts';
import { sql } from '../sql/template.ts';
import { emitLeftoverWarning } from './failures.ts';
import type { LoadPlan } from './options.ts';

export class StagingTable {
  /** Unique among all loads. It is also the name of the directory of the staged files. */
  readonly name = `presto_stream_staging_${crypto.randomUUID().replaceAll('-', '')}`;
  readonly identifier: SqlIdentifier;
  readonly catalog: string;
  readonly #statements: JobStatements;
  #mayExist = false;

  constructor({ table, staging }: LoadPlan, statements: JobStatements) {
    const schemaParts = staging.schema?.parts ?? table.parts.slice(0, -1);
    this.identifier = new SqlIdentifier([...schemaParts, this.name]);
    this.catalog = statements.getCatalog(this.identifier);
    this.#statements = statements;
  }

  /** Creates the table twice, because only dropping it shows that it may be dropped. */
  async create(definition: api.Sql, signal: AbortSignal): Promise<void> {
    try {
      await this.#runCreate(definition, signal);
      await this.#runDrop();
      await this.#runCreate(definition, signal);
    } catch (error) {
      if (error instanceof PrestoError && error.errorType === 'USER_ERROR')
        appendHint(error, 'set staging.schema to a schema in which you may create and drop tables', 'staging.schema');
      throw error;
    }
  }

  /** Never rejects. */
  async drop(): Promise<void> {
    try {
      if (!this.#mayExist) return;
      this.assertIsUnused();
      await this.#runDrop();
    } catch (cause) {
      emitLeftoverWarning(`the staging table ${this.identifier.parts.join('.')}`, cause);
    }
  }

  /** A write that is still running would miss the rows of files that disappear before it lists them. */
  assertIsUnused(): void {
    if (this.#statements.mayBeWriting)
      throw new Error('the statement that reads the staged rows could not be cancelled');
  }

  async #runCreate(definition: api.Sql, signal: AbortSignal): Promise<void> {
    signal.throwIfAborted();
    this.#mayExist = true;
    await this.#statements.runDetached(sql`CREATE TABLE ${this.identifier} ${definition}`).catch((error: unknown) => {
      if (error instanceof PrestoError && error.errorType === 'USER_ERROR') this.#mayExist = false;
      throw error;
    });
  }

  async #runDrop(): Promise<void> {
    await this.#statements.runDetached(sql`DROP TABLE IF EXISTS ${this.identifier}`);
    this.#mayExist = false;
  }
}
