// Connects a job such as `insert`, `load` or `describe` to the dispatcher that submits its statements.
import { Cursor } from '../cursor/cursor.ts';
import { captureCallStack } from '../errors.ts';
import type { JobContext } from '../job/statements.ts';
import type { SessionState } from '../native/types.ts';
import { planQuery, type QueryPlan } from '../options/statement.ts';
import { runQuery } from '../query.ts';
import type { ClientContext, CursorFactory, Dispatcher } from './dispatcher.ts';

interface Job<Plan, Result> {
  run(plan: Plan, context: JobContext): Promise<void>;
  stop(error: Error): void;
  waitForResult(completion: Promise<void>): Promise<Result>;
}

/** `createPlan` is a callback so that invalid options also fail an open transaction. */
export async function runJob<Plan, Result>(
  dispatcher: Dispatcher,
  job: Job<Plan, Result>,
  createPlan: () => Plan,
): Promise<Result> {
  const { context } = dispatcher;
  const callStack = captureCallStack();
  const completion = dispatcher.runJob({
    run: (cursorFactory, getSession) =>
      job.run(createPlan(), createJobContext(context, cursorFactory, getSession, callStack)),
    stop: (error) => job.stop(error),
  });
  using _registration = context.scope.addTask(async (createError) => {
    job.stop(createError());
    await completion.catch(() => {});
  });
  return await job.waitForResult(completion);
}

function createJobContext(
  context: ClientContext,
  cursorFactory: CursorFactory,
  getSession: () => SessionState,
  callStack: string,
): JobContext {
  const startQuery: JobContext['startQuery'] = (options, { properties, prepared, isDetached }) => {
    const basePlan = planQuery(options, context);
    const plan: QueryPlan = {
      ...basePlan,
      session: { ...basePlan.session, prepared, properties: { ...basePlan.session.properties, ...properties } },
    };
    if (!isDetached) {
      const { cursor } = cursorFactory.openCursor(() => plan, callStack);
      return { cursor, result: runQuery(cursor, plan) };
    }
    // `close()` waits for the job, so this cursor is not added to the close scope.
    const cursor = new Cursor(context.clientHandle, { ...plan, canChangeData: false }, callStack);
    cursor.submit({ session: getSession() });
    return { cursor, result: runQuery(cursor, plan) };
  };
  return { getSession, startQuery };
}
