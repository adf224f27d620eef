// `npm test` runs at reduced sizes, and `npm run test:full` at full sizes.
const IS_FULL_TIER = process.env.TEST_TIER === 'full';

function selectSize({ reduced, full }) {
  return IS_FULL_TIER ? full : reduced;
}

module.exports = { IS_FULL_TIER, selectSize };
