// The interface through which a `Runner` submits statements. `DirectDispatcher` and `SessionDispatcher` implement it.
import type * as api from 'presto-stream-client';
import type { Cursor } from '../cursor/cursor.ts';
import type { ClientHandle } from '../native/client.ts';
import type { SessionState } from '../native/types.ts';
import type { ClientDefaults, StatementPlan } from '../options/statement.ts';
import type { FetchInfo } from '../statement/statement.ts';
import type { CloseScope } from './close-scope.ts';

/** The client state that statements need. It contains secrets, so it is never a public property. */
export interface ClientContext extends ClientDefaults {
  client: api.Client<boolean>;
  clientHandle: ClientHandle;
  scope: CloseScope;
  /** The session state from the client's options. */
  initialState: SessionState;
  fetchInfo: FetchInfo;
}

export interface OpenedCursor<P extends StatementPlan> {
  cursor: Cursor;
  plan: P;
}

export interface CursorFactory {
  /**
   * Creates the cursor of one statement and submits it. `callStack` is the stack of the user's call. `createPlan`
   * validates the options, and is a callback so that invalid options also fail an open transaction.
   */
  openCursor<P extends StatementPlan>(createPlan: () => P, callStack: string): OpenedCursor<P>;
}

/** Statements that run as one unit: a session runs nothing between them, and only the job's outcome affects a transaction. */
export interface MultiStatementJob {
  run(cursorFactory: CursorFactory, getSession: () => SessionState): Promise<void>;
  stop(error: Error): void;
}

export interface Dispatcher extends CursorFactory {
  readonly context: ClientContext;
  runJob(job: MultiStatementJob): Promise<void>;
}

/** Returns `context`, or a copy of it that is read-only. `readOnly: false` never makes a context writable. */
export function applyReadOnlyOption(context: ClientContext, readOnly: boolean | undefined): ClientContext {
  if (!readOnly) return context;
  return { ...context, shared: { ...context.shared, readOnly: true } };
}
