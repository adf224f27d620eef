/** Returns the peak RSS of this process. On Linux, `maxRSS` would include the peak of the parent process. */
function getPeakMegabytes() {
  if (process.platform !== 'linux') return (process.resourceUsage().maxRSS * 1024) / 1e6;
  const status = require('node:fs').readFileSync('/proc/self/status', 'utf8');
  return (Number(/VmHWM:\s*(\d+)/.exec(status)[1]) * 1024) / 1e6;
}

module.exports = { getPeakMegabytes };
