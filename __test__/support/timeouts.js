// Overrides the timeouts in lib/options/timeouts.ts.

/** Must be called before the package is loaded. */
function overrideTimeouts(timeouts) {
  process.env.PRESTO_STREAM_TEST_TIMEOUTS = JSON.stringify(timeouts);
}

module.exports = { overrideTimeouts };
