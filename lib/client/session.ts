// The `Session` class. Each transaction gets a separate `Session` on the same queue, which closes when it ends.
import type * as api from 'presto-stream-client';
import { parseBooleanOption, parseEnumOption, parseFunctionOption, parseObjectOption } from '../validation.ts';
import { createPrestoError } from '../errors.ts';
import { validateOptionNames } from '../options/names.ts';
import { formatStartTransaction, ISOLATION_LEVELS } from '../sql/transactions.ts';
import { applyReadOnlyOption } from './dispatcher.ts';
import { Runner } from './runner.ts';
import { createSessionClosedError, SessionDispatcher } from './session-dispatcher.ts';

export class Session extends Runner implements api.Session<boolean> {
  readonly #dispatcher: SessionDispatcher;
  #transactionDispatcher?: SessionDispatcher;

  constructor(dispatcher: SessionDispatcher) {
    super(dispatcher);
    this.#dispatcher = dispatcher;
  }

  async transaction<T>(
    callback: (transaction: api.Session<boolean>) => T | Promise<T>,
    options?: api.TransactionOptions,
  ): Promise<T> {
    parseFunctionOption("transaction's argument", callback);
    const explicitOptions = parseObjectOption('the options', options) ?? {};
    validateOptionNames('transaction()', explicitOptions);
    const readOnly = parseBooleanOption('readOnly', explicitOptions.readOnly);
    const isolationLevel = parseEnumOption('isolationLevel', explicitOptions.isolationLevel, ISOLATION_LEVELS);
    const { queue } = this.#dispatcher;
    const context = applyReadOnlyOption(this.#dispatcher.context, readOnly);
    await queue.waitUntilIdle();
    if (queue.inTransaction) throw createPrestoError('NESTED_TRANSACTION', 'transactions cannot be nested');
    await this.query(formatStartTransaction({ readOnly, isolationLevel }));
    // Without the transaction id, each statement would autocommit.
    if (!queue.inTransaction)
      throw createPrestoError(
        'MALFORMED_REPLY',
        'the server started a transaction, but its response has no transaction id',
      );
    const dispatcher = new SessionDispatcher(context, queue);
    dispatcher.isClosed = this.#dispatcher.isClosed;
    this.#transactionDispatcher = dispatcher;
    try {
      const result = await callback(new Session(dispatcher));
      dispatcher.isClosed = true;
      queue.throwIfTransactionFailed();
      await queue.waitUntilIdle();
      queue.throwIfTransactionFailed();
      await this.query('COMMIT');
      return result;
    } catch (error) {
      // Statements that `callback` has left running must not continue outside the transaction.
      dispatcher.isClosed = true;
      await queue.rollBack(createSessionClosedError);
      throw error;
    }
  }

  async close(): Promise<void> {
    if (this.#dispatcher.isClosed) return;
    this.#dispatcher.isClosed = true;
    if (this.#transactionDispatcher) this.#transactionDispatcher.isClosed = true;
    await this.#dispatcher.queue.rollBack(createSessionClosedError);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}
