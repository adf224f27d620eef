// The benchmark servers, each run in its own process. `node servers.js KIND JSON` prints the port.
const http = require('node:http');
const net = require('node:net');
const { text } = require('node:stream/consumers');
const { setTimeout: sleep } = require('node:timers/promises');
const { readRecordedPages } = require('./recordings');

const JSON_HEADERS = { 'Content-Type': 'application/json' };

/** Responds to any statement with `pageCount` pages. `getPageTail(index)` returns the JSON that follows `nextUri`. */
function createMockCoordinator(pageCount, getPageTail) {
  return http.createServer((request, response) => {
    request.resume();
    if (request.method === 'DELETE') return response.writeHead(204).end();
    const page =
      request.method === 'POST' ? 0 : Number(/\/v1\/statement\/executing\/q\/s\/(\d+)/.exec(request.url)?.[1]);
    const origin = `http://${request.headers.host}`;
    const nextUriField = page > pageCount ? '' : `"nextUri":"${origin}/v1/statement/executing/q/s/${page + 1}",`;
    const head = Buffer.from(`{"id":"q","infoUri":"${origin}/ui",${nextUriField}`);
    const state = page ? 'FINISHED' : 'QUEUED';
    const tail = page && page <= pageCount ? getPageTail(page - 1) : Buffer.from(`"stats":{"state":"${state}"}}`);
    response.writeHead(200, { ...JSON_HEADERS, 'Content-Length': head.length + tail.length }).cork();
    response.write(head);
    response.end(tail);
  });
}

const encodePageTail = (columns, data) =>
  Buffer.from(JSON.stringify({ columns, data, stats: { state: 'RUNNING' } }).slice(1));

const SERVER_FACTORIES = {
  replayRecording({ name, repeatCount = 1 }) {
    const pages = readRecordedPages(name).map((page) => page.subarray(page.indexOf('"columns":')));
    return createMockCoordinator(pages.length * repeatCount, (page) => pages[page % pages.length]);
  },

  /** Serves one page of about `pageBytes`, built from recorded rows, `pageCount` times. */
  repeatPage({ name, pageBytes, pageCount }) {
    const pages = readRecordedPages(name);
    const { columns } = JSON.parse(pages[0]);
    const recordedRows = pages.slice(0, 8).flatMap((page) => JSON.parse(page).data);
    const tail = encodePageTail(
      columns,
      recordedRows.slice(0, (recordedRows.length * pageBytes) / JSON.stringify(recordedRows).length),
    );
    return createMockCoordinator(pageCount, () => tail);
  },

  /** Serves numbers and short strings, 10 rows per page. */
  serveWideTable({ columnCount, rowCount }) {
    const columns = Array.from({ length: columnCount }, (_, index) => ({
      name: `c${index}`,
      type: ['bigint', 'double', 'varchar'][index % 3],
    }));
    const createRow = (n) => columns.map((_, index) => [n * index, (n + index) / 8, `text ${n + index}`][index % 3]);
    return createMockCoordinator(rowCount / 10, (page) =>
      encodePageTail(
        columns,
        Array.from({ length: 10 }, (_, index) => createRow(10 * page + index)),
      ),
    );
  },

  /** Responds to DESCRIBE with `types` and to SHOW with a Hive session property. Other statements return no rows. */
  acceptLoad({ types }) {
    const columns = ['name', 'value'].map((name) => ({ name, type: 'varchar' }));
    const dataByKeyword = {
      DESCRIBE: Object.entries(types),
      SHOW: [['hive.insert_existing_partitions_behavior', 'APPEND']],
    };
    return http.createServer(async (request, response) => {
      const [keyword] = (await text(request)).split(' ', 1);
      const data = dataByKeyword[keyword];
      response
        .writeHead(200, JSON_HEADERS)
        .end(JSON.stringify({ id: 'q', columns, data, stats: { state: 'FINISHED' } }));
    });
  },

  /**
   * A TCP proxy to `port` that simulates a round trip of `roundTripMs` or a bandwidth of `bitsPerSecond`. As an HTTP
   * proxy, it connects to the loopback port in the request instead, so that it also delays spooled segments.
   */
  simulateNetwork({ port, roundTripMs = 0, bitsPerSecond = Infinity }) {
    const forwardTraffic = (source, destination) => {
      let linkIdleAtMs = 0;
      let lastAction = Promise.resolve();
      const scheduleAction = (dueAtMs, action) => {
        const delayMs = dueAtMs - performance.now();
        const timer = delayMs > 0 ? sleep(delayMs) : undefined;
        lastAction = Promise.all([lastAction, timer]).then(action);
      };
      source.on('data', (chunk) => {
        // Split into packets, so that the first byte of a response is not delayed by the rest.
        const packetSize = bitsPerSecond === Infinity ? chunk.length : 16_384;
        for (let offset = 0; offset < chunk.length; offset += packetSize) {
          const packet = chunk.subarray(offset, offset + packetSize);
          linkIdleAtMs = Math.max(linkIdleAtMs, performance.now()) + (8000 * packet.length) / bitsPerSecond;
          scheduleAction(linkIdleAtMs + roundTripMs / 2, () => destination.write(packet));
        }
      });
      source.on('end', () => scheduleAction(0, () => destination.end())).on('error', () => destination.destroy());
    };
    return net.createServer({ noDelay: true, allowHalfOpen: true }, (clientSocket) => {
      clientSocket.once('data', (head) => {
        const [, targetPort = port] = /^\w+ http:\/\/127\.0\.0\.1:(\d+)/.exec(head.toString('latin1')) ?? [];
        const serverSocket = net.connect({
          port: Number(targetPort),
          host: '127.0.0.1',
          noDelay: true,
          allowHalfOpen: true,
        });
        forwardTraffic(clientSocket, serverSocket);
        forwardTraffic(serverSocket, clientSocket);
        clientSocket.unshift(head);
      });
    });
  },
};

const server = SERVER_FACTORIES[process.argv[2]](JSON.parse(process.argv[3]));
server.listen(0, '127.0.0.1', () => console.log(server.address().port));
process.stdin.resume().on('end', () => process.exit());
