// The cursor's `getNextState`, for every state, input and context.
const assert = require('node:assert/strict');
const { test } = require('node:test');
const { getNextState } = require('../../lib/cursor/state.ts');

const earlierError = new Error('earlier');
const inputError = new Error('input');
const STATES = {
  waiting: { name: 'waiting' },
  submitting: { name: 'submitting' },
  accepted: { name: 'accepted' },
  running: { name: 'running' },
  committing: { name: 'committing' },
  draining: { name: 'draining' },
  stopping: { name: 'stopping', outcome: { name: 'cancelled', error: earlierError } },
  finished: { name: 'finished' },
  ended: { name: 'ended' },
  failed: { name: 'failed', error: earlierError },
  failedAfterRows: { name: 'failed', error: earlierError, afterRows: true },
  cancelled: { name: 'cancelled', error: earlierError },
};
const requestedOutcome = { name: 'cancelled', error: inputError };
const TARGET_STATES = {
  ...STATES,
  requestedOutcome,
  stoppingWithOutcome: { name: 'stopping', outcome: requestedOutcome },
  newFailure: { name: 'failed', error: inputError },
  newFailureAfterRows: { name: 'failed', error: inputError, afterRows: true },
};
const ACTIVE_STATES = 'submitting accepted running committing draining';

/** Each row is an input, the context flags that it depends on, and its changes. Any other state stays the same. */
const TRANSITIONS = [
  ['submit', {}, { waiting: 'submitting' }],
  ['accepted', {}, { submitting: 'accepted' }],
  ['start', {}, { accepted: 'running' }],
  ['count', {}, { running: 'committing' }],
  ['stopped', {}, { stopping: 'cancelled' }],
  ['end', { isReleased: false }, { [`${ACTIVE_STATES} stopping`]: 'finished' }],
  ['end', { isReleased: true }, { [`${ACTIVE_STATES} stopping`]: 'ended' }],
  ['failed', { isReleased: false }, { [`${ACTIVE_STATES} stopping`]: 'newFailureAfterRows' }],
  ['failed', { isReleased: true }, { [`${ACTIVE_STATES} stopping`]: 'newFailure' }],
  ['readerFailed', {}, { [`waiting ${ACTIVE_STATES} stopping finished`]: 'newFailure', failedAfterRows: 'failed' }],
  [
    'stop',
    { isWrite: false },
    { [`waiting ${ACTIVE_STATES} finished`]: 'requestedOutcome', failedAfterRows: 'failed' },
  ],
  [
    'stop',
    { isWrite: true },
    { waiting: 'requestedOutcome', [ACTIVE_STATES]: 'stoppingWithOutcome', failedAfterRows: 'failed' },
  ],
  [
    'release',
    { isWrite: false, inTransaction: false },
    { [`waiting ${ACTIVE_STATES}`]: 'requestedOutcome', finished: 'ended', failedAfterRows: 'failed' },
  ],
  [
    'release',
    { isWrite: true, inTransaction: false },
    {
      waiting: 'requestedOutcome',
      [ACTIVE_STATES]: 'stoppingWithOutcome',
      finished: 'ended',
      failedAfterRows: 'failed',
    },
  ],
  [
    'release',
    { isWrite: false, inTransaction: true },
    {
      'waiting submitting accepted draining': 'requestedOutcome',
      'running committing': 'draining',
      finished: 'ended',
      failedAfterRows: 'failed',
    },
  ],
  [
    'release',
    { isWrite: true, inTransaction: true },
    {
      waiting: 'requestedOutcome',
      'submitting accepted draining': 'stoppingWithOutcome',
      'running committing': 'draining',
      finished: 'ended',
      failedAfterRows: 'failed',
    },
  ],
];

const BOOLEANS = [false, true];
const CONTEXTS = BOOLEANS.flatMap((isWrite) =>
  BOOLEANS.flatMap((inTransaction) => BOOLEANS.map((isReleased) => ({ isWrite, inTransaction, isReleased }))),
);

function createInput(type) {
  return { type, outcome: requestedOutcome, error: inputError, mayHaveCommitted: false };
}

for (const [type, flags, changes] of TRANSITIONS) {
  test(`${type} with ${JSON.stringify(flags)}`, () => {
    const contexts = CONTEXTS.filter((context) => Object.keys(flags).every((name) => context[name] === flags[name]));
    for (const context of contexts) {
      for (const [name, state] of Object.entries(STATES)) {
        const sources = Object.keys(changes).find((names) => names.split(' ').includes(name));
        const actual = getNextState(state, createInput(type), context);
        const expected = sources ? TARGET_STATES[changes[sources]] : state;
        // The cursor detects a change by identity.
        const isChanged = actual !== state;
        assert.deepEqual(
          { from: name, context, to: actual, isChanged },
          { from: name, context, to: expected, isChanged: Boolean(sources) },
        );
      }
    }
  });
}
