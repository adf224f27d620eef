// A mock coordinator on loopback, for fault injection and for servers that cannot be installed.
const { once } = require('node:events');
const http = require('node:http');
const https = require('node:https');
const { Client } = require('../..');

const QUERY_ID = '20270101_000000_00001_abcde';
const SLUG = 'y5ecret51ug0123456789abcdef';
const NUMBER_COLUMNS = [{ name: 'n', type: 'bigint' }];
const UPDATE_COUNT_PAGE = { data: [[1]], updateType: 'INSERT', updateCount: 1 };

/** JSON text that is inserted into a response verbatim. */
class RawJson {
  constructor(text) {
    this.text = text;
  }
}
const createRawJson = (text) => new RawJson(text);

/** Listens on a free port until the test ends. */
async function listenOnFreePort(t, server) {
  const sockets = new Set();
  server.on('connection', (socket) => {
    sockets.add(socket);
    socket.on('close', () => sockets.delete(socket));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => {
    server.close();
    sockets.forEach((socket) => socket.destroy());
  });
  return server.address().port;
}

/** Starts an HTTP server that records each request, with its `body` and the index of its `connection`. */
async function startHttpServer(t, handleRequest, tls) {
  const requests = [];
  const connections = new Map();
  const server = (tls ? https : http).createServer({ ...tls, maxHeaderSize: 2 ** 20 }, async (request, response) => {
    const chunks = await request.toArray().catch(() => []);
    if (!connections.has(request.socket)) connections.set(request.socket, connections.size);
    const { method, url, headers, socket } = request;
    const recordedRequest = {
      method,
      url,
      headers,
      body: Buffer.concat(chunks).toString(),
      connection: connections.get(socket),
    };
    requests.push(Object.defineProperty(recordedRequest, 'socket', { value: socket }));
    await handleRequest(recordedRequest, response);
  });
  const port = await listenOnFreePort(t, server);
  const url = `${tls ? 'https' : 'http'}://127.0.0.1:${port}`;
  const getRequests = (method) => requests.filter((request) => request.method === method);
  return { port, url, requests, getRequests, httpServer: server };
}

/** Returns true, so that an `interceptRequest` function can return the result to mark the request as handled. */
function sendResponse(response, status, body = '', headers = {}) {
  response.writeHead(status, { 'Content-Type': 'application/json', ...headers }).end(body);
  return true;
}

function serializeResponse(fields) {
  const definedFields = Object.entries(fields).filter(([, value]) => value !== undefined);
  return `{${definedFields.map(([key, value]) => `"${key}":${value instanceof RawJson ? value.text : JSON.stringify(value)}`)}}`;
}

/**
 * Serves `pages`, an array or a function of the 1-based page number, as the responses to the GETs of any statement.
 * A page has response fields, and optionally `state`, `headers` and `last`. `post` has the fields of the POST response,
 * whose `nextUri` has the path `queued`, as on current engines, unless `startsAtPost` is set.
 * `interceptRequest(request, response, body)` returns true if it handled the request; `request.page` is 0 for the POST.
 */
async function startMockCoordinator(
  t,
  pages,
  { columns = NUMBER_COLUMNS, post = {}, interceptRequest, tls, linkOrigin, prestodb, startsAtPost } = {},
) {
  const buildPageUrl = (page) => {
    const phase = page === 1 && !startsAtPost ? 'queued' : 'executing';
    const suffix = prestodb ? `${page}?slug=${SLUG}` : `${SLUG}/${page}`;
    return `${linkOrigin ?? server.url}/v1/statement/${phase}/${QUERY_ID}/${suffix}`;
  };
  const getPageFields = (page, request) => {
    if (page === 0) return { state: 'QUEUED', columns: undefined, last: false, ...post };
    return Array.isArray(pages) ? { last: page === pages.length, ...pages[page - 1] } : pages(page, request);
  };
  // Registered first, so that the clients close while the server can still receive their cancel requests.
  const clients = [];
  t.after(() => Promise.all(clients.map((client) => client.close())));
  const server = await startHttpServer(
    t,
    async (request, response) => {
      request.page =
        request.method === 'POST' ? 0 : Number(/\/(?:queued|executing)\/.*\/(\d+)(\?|$)/.exec(request.url)?.[1] ?? NaN);
      const { state, headers, last, data, binaryData, ...fields } = Number.isNaN(request.page)
        ? {}
        : getPageFields(request.page, request);
      const body = serializeResponse({
        id: QUERY_ID,
        infoUri: `${server.url}/ui/query.html?${QUERY_ID}`,
        nextUri: last ? undefined : buildPageUrl(request.page + 1),
        columns,
        data,
        binaryData,
        stats: { state: state ?? (last ? 'FINISHED' : 'RUNNING') },
        ...fields,
      });
      if (await interceptRequest?.(request, response, body)) return;
      if (Number.isNaN(request.page)) sendResponse(response, 404, 'no such page', { 'Content-Type': 'text/plain' });
      else if (request.method === 'DELETE') sendResponse(response, 204);
      else sendResponse(response, 200, body, headers);
    },
    tls,
  );
  const createClient = (options) => {
    const client = new Client({ url: server.url, user: 'alice', ...options });
    clients.push(client);
    return client;
  };
  return { ...server, createClient };
}

/** Returns single-column pages of consecutive numbers: `createNumberPages(2, 0, 1)` has the values [1, 2], [] and [3]. */
function createNumberPages(...rowCounts) {
  let lastValue = 0;
  return rowCounts.map((rowCount) => (rowCount ? { data: Array.from({ length: rowCount }, () => [++lastValue]) } : {}));
}

/** Returns an `interceptRequest` function that calls `applyFault` for the first `faultCount` requests for `page`. */
function injectFault(page, faultCount, applyFault) {
  return (request, response, body) => {
    if (request.page !== page || request.method === 'DELETE' || faultCount <= 0) return false;
    faultCount--;
    applyFault(response, body, request);
    return true;
  };
}

const createColumnOptions = (type) => ({ columns: [{ name: 'c', type }] });

/** Returns the columns of a response for `types`, which has the type of each column name. */
const createColumns = (types) => Object.entries(types).map(([name, type]) => ({ name, type }));

module.exports = {
  NUMBER_COLUMNS,
  QUERY_ID,
  SLUG,
  UPDATE_COUNT_PAGE,
  startMockCoordinator,
  createNumberPages,
  listenOnFreePort,
  createRawJson,
  sendResponse,
  startHttpServer,
  injectFault,
  createColumnOptions,
  createColumns,
};
