// The directory for large downloads. It is outside the checkout, so that clones share it.
const os = require('node:os');
const path = require('node:path');

const CACHE =
  process.env.PRESTO_STREAM_CACHE ||
  path.join(process.env.XDG_CACHE_HOME || path.join(os.homedir(), '.cache'), 'presto-stream-client');

module.exports = { CACHE };
