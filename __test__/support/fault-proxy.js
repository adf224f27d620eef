// A reverse proxy for a real engine that injects faults into a fraction of the requests, chosen by a seed.
const { once } = require('node:events');
const http = require('node:http');
const { buffer } = require('node:stream/consumers');
const { sendResponse, startHttpServer } = require('./coordinator');
const { createRng } = require('./helpers');

const writeHeaders = (response, { status, headers, body }) =>
  response.writeHead(status, { ...headers, 'content-length': body.length });
const getFirstHalf = ({ body }) => body.subarray(0, body.length >> 1);
const resetConnection = (response) => response.socket?.resetAndDestroy();

// The faults that call `forwardRequest` occur after the engine has processed the request.
const FAULTS = {
  'reset before the request': resetConnection,
  'reset before the body': async (response, forwardRequest) => {
    await forwardRequest();
    resetConnection(response);
  },
  'reset during the body': async (response, forwardRequest) => {
    const upstreamResponse = await forwardRequest();
    writeHeaders(response, upstreamResponse).write(getFirstHalf(upstreamResponse), () => resetConnection(response));
  },
  'reset after the body': async (response, forwardRequest) => {
    const upstreamResponse = await forwardRequest();
    const { socket } = response;
    writeHeaders(response, upstreamResponse).end(upstreamResponse.body, () => socket?.resetAndDestroy());
  },
  stall: async (response, forwardRequest) => {
    const upstreamResponse = await forwardRequest();
    writeHeaders(response, upstreamResponse).write(getFirstHalf(upstreamResponse));
  },
  429: (response) => sendResponse(response, 429, '', { 'Retry-After': '0' }),
  502: async (response, forwardRequest) => {
    await forwardRequest();
    sendResponse(response, 502, '<html>Bad Gateway</html>');
  },
  503: (response) => sendResponse(response, 503),
  504: async (response, forwardRequest) => {
    await forwardRequest();
    sendResponse(response, 504, '');
  },
  'empty 200': async (response, forwardRequest) => {
    await forwardRequest();
    sendResponse(response, 200, '');
  },
};

async function startFaultProxy(t, port, seed, faultRate = 0.2, interceptRequest = () => false) {
  const rng = createRng(seed);
  const injectedFaults = [];
  const server = await startHttpServer(t, async (request, response) => {
    if (interceptRequest(request, response)) return;
    const { method, url, headers, body } = request;
    const forwardRequest = async () => {
      const [upstreamResponse] = await once(
        http.request({ host: '127.0.0.1', port, method, path: url, headers }).end(body),
        'response',
      );
      delete upstreamResponse.headers['transfer-encoding'];
      return {
        status: upstreamResponse.statusCode,
        headers: upstreamResponse.headers,
        body: await buffer(upstreamResponse),
      };
    };
    if (rng.nextBoolean(faultRate)) {
      const faultName = rng.pick(Object.keys(FAULTS));
      injectedFaults.push(faultName);
      return FAULTS[faultName](response, forwardRequest);
    }
    const upstreamResponse = await forwardRequest();
    writeHeaders(response, upstreamResponse).end(upstreamResponse.body);
  });
  return { ...server, injectedFaults };
}

module.exports = { startFaultProxy };
