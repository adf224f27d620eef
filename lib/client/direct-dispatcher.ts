// Submits a client's statements immediately and independently of each other.
import { Cursor } from '../cursor/cursor.ts';
import type { SessionState } from '../native/types.ts';
import { parseSessionOverrides, applySessionOverrides } from '../options/session.ts';
import type { StatementPlan } from '../options/statement.ts';
import type { ClientContext, Dispatcher, MultiStatementJob, OpenedCursor } from './dispatcher.ts';

export class DirectDispatcher implements Dispatcher {
  /** Assigned by the `Client` constructor. It refers to the client, which does not exist before `super(dispatcher)`. */
  context!: ClientContext;

  openCursor<P extends StatementPlan>(createPlan: () => P, callStack: string): OpenedCursor<P> {
    const { scope, clientHandle } = this.context;
    const plan = createPlan();
    const session = getCurrentState(this.context);
    scope.throwIfClosed();
    const cursor = new Cursor(clientHandle, plan, callStack);
    scope.addCursor(cursor);
    cursor.submit({ session });
    return { cursor, plan };
  }

  async runJob(job: MultiStatementJob): Promise<void> {
    return job.run(this, () => getCurrentState(this.context));
  }
}

/** Returns the initial session state with the current values of `client.catalog` and `client.schema`, which are mutable. */
export function getCurrentState({ client, initialState }: ClientContext): SessionState {
  return applySessionOverrides(initialState, parseSessionOverrides({ catalog: client.catalog, schema: client.schema }));
}
