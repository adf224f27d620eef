// The timeouts that no option sets.

/** Tests override these with JSON in `PRESTO_STREAM_TEST_TIMEOUTS`. Those without a comment are documented on Rust's `Timeouts`. */
export const TIMEOUTS = {
  commitMs: 30_000,
  firstSegmentMs: 10_000,
  probeMs: 250,
  zoneRestartMs: 2000,
  zoneFailureMs: 20_000,
  autoPipeliningMs: 60_000,
  /** A lock file that is not renewed for this long is considered abandoned by a killed process. */
  abandonedLockMs: 30_000,
  /** How long `close()` waits for a write that has no reader. */
  unreadWriteMs: 30_000,
  /** How long each step may take that a load needs to remove its staging. */
  cleanupMs: 30_000,
};
Object.assign(TIMEOUTS, JSON.parse(process.env.PRESTO_STREAM_TEST_TIMEOUTS ?? '{}'));
