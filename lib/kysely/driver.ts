// Runs compiled queries. Each Kysely connection is a session, which needs no network connection of its own.
import type * as kysely from 'kysely';
import type * as api from 'presto-stream-client';
import { formatStartTransaction } from '../sql/transactions.ts';
import { ParameterBinder } from './parameter-binder.ts';
import { createUnsupportedError } from './unsupported.ts';

export class PrestoDriver implements kysely.Driver {
  readonly #client: api.Client<boolean>;
  readonly #binder: ParameterBinder;

  constructor(client: api.Client<boolean>) {
    this.#client = client;
    this.#binder = new ParameterBinder(client);
  }

  async init(): Promise<void> {}

  async acquireConnection(): Promise<PrestoConnection> {
    return new PrestoConnection(this.#client.session(), this.#binder);
  }

  async beginTransaction(connection: PrestoConnection, settings: kysely.TransactionSettings): Promise<void> {
    const { isolationLevel, accessMode } = settings;
    if (isolationLevel === 'snapshot') throw createUnsupportedError('isolation level snapshot');
    await connection.session.query(formatStartTransaction({ isolationLevel, readOnly: accessMode === 'read only' }));
  }

  async commitTransaction(connection: PrestoConnection): Promise<void> {
    await connection.session.query('COMMIT');
  }

  async rollbackTransaction(connection: PrestoConnection): Promise<void> {
    // Kysely also rolls back after a failed COMMIT, and would report this error instead of that one.
    await connection.session.query('ROLLBACK').catch((error: api.PrestoError) => {
      if (!['NOT_IN_TRANSACTION', 'UNKNOWN_TRANSACTION'].includes(error.code)) throw error;
    });
  }

  async savepoint(): Promise<void> {
    throw createUnsupportedError('savepoints');
  }

  releaseConnection(connection: PrestoConnection): Promise<void> {
    return connection.session.close();
  }

  /** The client belongs to the caller. */
  async destroy(): Promise<void> {}
}

class PrestoConnection implements kysely.DatabaseConnection {
  readonly session: api.Session<boolean>;
  /** The client's binder runs its lookups outside the session, where a failure cannot abort a transaction. */
  #binder: ParameterBinder;

  constructor(session: api.Session<boolean>, binder: ParameterBinder) {
    this.session = session;
    this.#binder = binder;
  }

  async executeQuery<R>(
    compiledQuery: kysely.CompiledQuery,
    { signal }: kysely.AbortableOperationOptions = {},
  ): Promise<kysely.QueryResult<R>> {
    try {
      const options = await this.#createOptions(compiledQuery, signal);
      const { rows, updateType, updateCount } = await this.session.query<R>(options);
      if (!updateType) return { rows };
      if (updateType === 'USE') this.#binder = new ParameterBinder(this.session);
      if (!/^(INSERT|UPDATE|DELETE|MERGE)$/.test(updateType)) this.#binder.clearCaches();
      return { rows: [], numAffectedRows: updateCount === null ? undefined : BigInt(updateCount) };
    } catch (error) {
      // Kysely has already rejected with the signal's reason, and would print this error to the console.
      if (signal?.aborted && !Object(error).mayHaveCommitted) return { rows: [] };
      // Another program may have altered a table.
      this.#binder.clearCaches();
      throw error;
    }
  }

  async *streamQuery<R>(
    compiledQuery: kysely.CompiledQuery,
    _chunkSize: number,
    { signal }: kysely.AbortableOperationOptions = {},
  ): AsyncIterableIterator<kysely.QueryResult<R>> {
    try {
      const options = await this.#createOptions(compiledQuery, signal);
      await using statement = await this.session.execute<R>({ ...options, objectMode: true });
      for await (const rows of statement.batches()) {
        // The row of a write is its count.
        if (!statement.updateType) yield { rows: addAsyncIterator(rows) };
      }
    } catch (error) {
      if (signal?.aborted) return;
      this.#binder.clearCaches();
      throw error;
    }
  }

  /** Kysely requires this for `inflightQueryAbortStrategy: 'cancel query'`. The signal has already cancelled the query. */
  async cancelQuery(): Promise<void> {}

  async #createOptions(compiledQuery: kysely.CompiledQuery, signal?: AbortSignal): Promise<api.StatementOptions> {
    const params = await this.#binder.bindParameters(compiledQuery, signal);
    return { query: compiledQuery.sql, params, signal, values: 'typed' };
  }
}

/** Kysely runs `yield*` on `rows`, which creates more promises per row if it must wrap a synchronous iterator. */
function addAsyncIterator<R>(rows: R[]): R[] {
  return Object.defineProperty(rows, Symbol.asyncIterator, { value: rows.values });
}
