// The state machine of a statement. It does no I/O: `Cursor` performs the effects of each transition.

export type CursorState =
  /** Queued behind the earlier statements of a session. */
  | { name: 'waiting' }
  /** The POST request is in flight. */
  | { name: 'submitting' }
  /** The server has accepted the statement, but has not started it. */
  | { name: 'accepted' }
  | { name: 'running' }
  /** A write has reported its update count, and its commit may still fail. */
  | { name: 'committing' }
  /** The reader was released inside a transaction, which a cancellation would abort. Remaining rows are discarded. */
  | { name: 'draining' }
  /** A write was requested to stop. If Rust confirms that it stopped in time, the next state is `outcome`. */
  | { name: 'stopping'; outcome: StoppedState }
  /** The statement has succeeded on the server, and the reader is not released yet. */
  | { name: 'finished' }
  | { name: 'ended' }
  | StoppedState;

/** `afterRows` means that the reader still receives the events that preceded the error. */
export type StoppedState = { name: 'failed'; error: Error; afterRows?: true } | { name: 'cancelled'; error: Error };

export type CursorInput =
  // From the cursor's owner. `stop` is a signal, a timeout, `cancel()`, `close()` or a rollback.
  | { type: 'submit' | 'start' }
  | { type: 'stop' | 'release'; outcome: StoppedState }
  | { type: 'readerFailed'; error: Error }
  // From Rust.
  | { type: 'accepted' | 'count' | 'end' }
  | { type: 'stopped'; mayHaveCommitted: boolean }
  | { type: 'failed'; error: Error; mayHaveCommitted: boolean };

export interface TransitionContext {
  /** False for a write that is found to return rows, which is then treated as a read. */
  isWrite: boolean;
  inTransaction: boolean;
  isReleased: boolean;
}

export function isInState({ name }: CursorState, ...names: CursorState['name'][]): boolean {
  return names.includes(name);
}

/** Returns true if Rust has not reported the outcome yet. */
function isActive(state: CursorState): boolean {
  return isInState(state, 'submitting', 'accepted', 'running', 'committing', 'draining', 'stopping');
}

/** Returns true if a `stop` input would change `state`. */
export function canStop(state: CursorState, { isWrite }: TransitionContext): boolean {
  if (state.name === 'finished') return !isWrite;
  if (state.name === 'failed') return Boolean(state.afterRows);
  return !isInState(state, 'stopping', 'ended', 'cancelled');
}

/** Returns the same `state` object if `input` causes no transition. */
export function getNextState(state: CursorState, input: CursorInput, context: TransitionContext): CursorState {
  switch (input.type) {
    case 'submit':
      return state.name === 'waiting' ? { name: 'submitting' } : state;
    case 'accepted':
      return state.name === 'submitting' ? { name: 'accepted' } : state;
    case 'start':
      return state.name === 'accepted' ? { name: 'running' } : state;
    case 'count':
      return state.name === 'running' ? { name: 'committing' } : state;
    case 'end':
      return isActive(state) ? { name: context.isReleased ? 'ended' : 'finished' } : state;
    case 'failed':
      if (!isActive(state)) return state;
      return { name: 'failed', error: input.error, ...(!context.isReleased && { afterRows: true }) };
    case 'stopped':
      return state.name === 'stopping' ? state.outcome : state;
    case 'readerFailed':
      if (state.name === 'failed') return applyStop(state, state, context);
      return isInState(state, 'ended', 'cancelled') ? state : { name: 'failed', error: input.error };
    case 'release':
      if (state.name === 'finished') return { name: 'ended' };
      if (context.inTransaction && isInState(state, 'running', 'committing')) return { name: 'draining' };
      return applyStop(state, input.outcome, context);
    case 'stop':
      return applyStop(state, input.outcome, context);
  }
}

function applyStop(state: CursorState, outcome: StoppedState, context: TransitionContext): CursorState {
  if (!canStop(state, context)) return state;
  if (state.name === 'failed') return { name: 'failed', error: state.error };
  return context.isWrite && isActive(state) ? { name: 'stopping', outcome } : outcome;
}
