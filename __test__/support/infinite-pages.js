// A `pages` function for a mock query that never finishes.
const { createRawJson } = require('./coordinator');
const { createRange } = require('./helpers');

const PAGE_DATA = createRawJson(JSON.stringify(createRange(2000).map((n) => [n])));

const createNonFinalPage = () => ({ data: PAGE_DATA });

module.exports = { createNonFinalPage };
