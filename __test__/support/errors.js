// Checks that invalid input causes exactly one error.
const assert = require('node:assert/strict');
const { runInChildProcess } = require('./helpers');

/** Runs `query` in a child process and returns its only error. The process must exit on its own. */
async function captureSingleError(options, query = 'SELECT 1') {
  const runQuery = async ({ Client }, { options, query }) => {
    const errors = [];
    process.on('exit', () => console.log(JSON.stringify(errors)));
    const recordError = ({ name, code, message }) => {
      errors.push({ name, code, message });
    };
    try {
      (await new Client(options).execute({ query })).on('error', recordError).resume();
    } catch (error) {
      recordError(error);
    }
  };
  const { status, value, stderr } = await runInChildProcess(runQuery, { options, query });
  assert.deepEqual([status, stderr, value.length], [0, '', 1]);
  return value[0];
}

module.exports = { captureSingleError };
