// Assertions that report the actual and expected values, with only an excerpt of a large value.
const assert = require('node:assert/strict');
const { inspect, isDeepStrictEqual } = require('node:util');

const EXCERPT_LENGTH = 200;

function assertLessThan(actual, limit, label) {
  assert.ok(actual < limit, `${label}: expected less than ${limit}, got ${actual}`);
}

function assertAtLeast(actual, minimum, label) {
  assert.ok(actual >= minimum, `${label}: expected at least ${minimum}, got ${actual}`);
}

/** `container` is a string or an array. */
function assertIncludes(container, item) {
  if (!container.includes(item)) assert.fail(`expected ${inspect(item)} in ${inspect(container)}`);
}

function assertExcludes(container, item) {
  if (container.includes(item)) assert.fail(`unexpected ${inspect(item)} in ${inspect(container)}`);
}

/** On failure, reports an excerpt of both strings around the first difference. */
function assertTextEqual(actual, expected, label = 'the text') {
  if (actual === expected) return;
  let index = 0;
  while (actual[index] === expected[index]) index++;
  const start = Math.max(0, index - EXCERPT_LENGTH / 2);
  const describeText = (text) => `${inspect(text.slice(start, start + EXCERPT_LENGTH))} (length ${text.length})`;
  assert.fail(`${label} differs at index ${index}: expected ${describeText(expected)}, got ${describeText(actual)}`);
}

/** On failure, reports the first item that differs. */
function assertItemsEqual(actual, expected, label = 'the list') {
  const index = expected.findIndex((item, index) => !isDeepStrictEqual(actual[index], item));
  if (index >= 0) assert.deepEqual({ label, index, item: actual[index] }, { label, index, item: expected[index] });
  assert.deepEqual({ label, length: actual.length }, { label, length: expected.length });
}

/** Asserts that `actual` deep-equals one of `candidates`. */
function assertOneOf(actual, candidates, label) {
  if (candidates.some((candidate) => isDeepStrictEqual(candidate, actual))) return;
  assert.fail(`${label}: expected one of ${inspect(candidates, { depth: 4 })}, got ${inspect(actual, { depth: 4 })}`);
}

module.exports = {
  assertAtLeast,
  assertExcludes,
  assertIncludes,
  assertItemsEqual,
  assertLessThan,
  assertOneOf,
  assertTextEqual,
};
