// Runs the statements of a job such as `insert`, `load` or `describe`, and stops them when the job is stopped.
import { clearTimeout, setTimeout } from 'node:timers';
import { addAbortListener } from 'node:events';
import type * as api from 'presto-stream-client';
import type { Cursor } from '../cursor/cursor.ts';
import type { SessionState } from '../native/types.ts';
import { TIMEOUTS } from '../options/timeouts.ts';
import { applySessionOverrides, parseSessionOverrides } from '../options/session.ts';
import type { SqlIdentifier } from '../sql/fragments.ts';

type TextResult = api.QueryResult<string[]>;

interface StatementSettings {
  /** Session properties that override all others. */
  properties?: Record<string, string>;
  /** Prepared statements in addition to those of the session. */
  prepared?: Record<string, string>;
  /** Whether the statement leaves the user's tables unchanged, and runs even if the client or session has closed. */
  isDetached?: boolean;
}

/** What a client or a session provides to a job. */
export interface JobContext {
  getSession(): SessionState;
  startQuery(options: api.QueryOptions, settings: StatementSettings): { cursor: Cursor; result: Promise<TextResult> };
}

/** The client's own options must not change the values of a job's queries. */
const TEXT_ROW_OPTIONS = { rowMode: 'array', parsers: { varchar: String } } as const;

export class JobStatements {
  /** Whether a write has failed on the client, and may still be running on the server. */
  mayBeWriting = false;
  readonly #context: JobContext;
  readonly #options: Omit<api.QueryOptions, 'query'>;
  readonly #signal: AbortSignal;

  constructor(context: JobContext, options: Omit<api.QueryOptions, 'query'>, signal: AbortSignal) {
    this.#context = context;
    this.#options = { ...options, ...TEXT_ROW_OPTIONS };
    this.#signal = signal;
  }

  /** The current state, with the job's own session options. An earlier write that nobody awaited can still change it. */
  get session(): SessionState {
    return applySessionOverrides(this.#context.getSession(), parseSessionOverrides(this.#options));
  }

  getCatalog(table: SqlIdentifier): string {
    return table.parts.at(-3) ?? this.session.catalog ?? '';
  }

  /** A write that is already committing when the job stops still succeeds. */
  async runQuery(query: api.Sql | string, settings: StatementSettings = {}): Promise<TextResult> {
    this.#signal.throwIfAborted();
    const { cursor, result } = this.#context.startQuery({ ...this.#options, query }, settings);
    using _listener = addAbortListener(this.#signal, () => cursor.interrupt(this.#signal.reason));
    return await waitUntilEnded(cursor, result).catch((error: unknown) => {
      this.mayBeWriting ||= cursor.isWrite && Boolean(cursor.cancelError);
      throw error;
    });
  }

  /**
   * Runs a statement on a staging table. If the job stops, the statement has some time to finish, because one that is
   * cancelled could still create a table or a file after the cleanup.
   */
  async runDetached(query: api.Sql, properties?: Record<string, string>): Promise<TextResult> {
    const { cursor, result } = this.#context.startQuery({ ...this.#options, query }, { properties, isDetached: true });
    using resources = new DisposableStack();
    const startTimer = (): void => {
      const timeoutError = new Error(
        `the statement did not finish within ${TIMEOUTS.cleanupMs} ms after the load stopped`,
      );
      if (!resources.disposed)
        resources.adopt(
          setTimeout(() => cursor.interrupt(timeoutError), TIMEOUTS.cleanupMs),
          clearTimeout,
        );
    };
    resources.use(addAbortListener(this.#signal, startTimer));
    return await waitUntilEnded(cursor, result);
  }
}

/** After a failure, waits until the statement has been cancelled on the server. */
async function waitUntilEnded(cursor: Cursor, result: Promise<TextResult>): Promise<TextResult> {
  try {
    return await result;
  } catch (error) {
    await cursor.waitUntilSettled();
    throw error;
  }
}
