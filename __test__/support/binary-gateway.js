// A reverse proxy for a real PrestoDB that counts the rows transferred as binary pages.
const { sendResponse, startHttpServer } = require('./coordinator');

const PADDING_ROW_COUNT = 80;
const getQueryId = (url) => /\d{8}_\w+/.exec(url)?.[0];

/**
 * Returns a query that selects `columns`, expressions of the row number `n`, for `rowCount` rows. They are preceded by
 * 8 MB of padding rows with the same expressions, after which the client has switched to binary pages.
 */
const buildPaddedQuery = (columns, rowCount, joinClause = '') =>
  `SELECT n, IF(n <= 0, rpad('', 100000, 'x')) padding, ${columns}
   FROM UNNEST(sequence(${1 - PADDING_ROW_COUNT}, ${rowCount})) numbers (n) ${joinClause} ORDER BY n`;

/** `rewriteResponse(request, text)` returns the response body to send to the client. */
async function startBinaryGateway(t, port, rewriteResponse = (request, text) => text) {
  let counts = { binaryRowCount: 0, auxiliaryQueryCount: 0 };
  const auxiliaryQueryIds = new Set();
  const server = await startHttpServer(t, async (request, response) => {
    const { method, url, headers, body } = request;
    const upstreamResponse = await fetch(`http://127.0.0.1:${port}${url}`, {
      method,
      headers,
      body: body || undefined,
    });
    const text = rewriteResponse(request, await upstreamResponse.text());
    const { id, binaryData = [] } = text.startsWith('{') ? JSON.parse(text) : {};
    if (method === 'POST' && !body.includes('padding')) {
      counts.auxiliaryQueryCount++;
      auxiliaryQueryIds.add(id);
    } else if (!auxiliaryQueryIds.has(getQueryId(url))) {
      for (const page of binaryData) counts.binaryRowCount += Buffer.from(page.slice(0, 8), 'base64').readInt32LE();
    }
    const protocolHeaders = [...upstreamResponse.headers].filter(([name]) => name.startsWith('x-'));
    sendResponse(response, upstreamResponse.status, text, Object.fromEntries(protocolHeaders));
  });
  return {
    // Limit the page size so that the padding spans several pages.
    options: { port: server.port, compression: false, maxPageBytes: 8 << 20 },
    /** Returns the counters and resets them. */
    takeCounts() {
      const previousCounts = counts;
      counts = { binaryRowCount: 0, auxiliaryQueryCount: 0 };
      return previousCounts;
    },
  };
}

module.exports = { buildPaddedQuery, startBinaryGateway };
