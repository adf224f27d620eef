// A reverse proxy for an object store. To inject a fault, set `selectFault(request)` to return `{ status, isForwarded }`.
// The proxy then responds with `status`, after forwarding the request if `isForwarded` is set.
const { once } = require('node:events');
const http = require('node:http');
const { buffer } = require('node:stream/consumers');
const { listenOnFreePort } = require('./coordinator');

/** `handleRequest(request, forwardRequest)` can emulate features that the store does not implement. */
async function startStorageGateway(t, port, handleRequest = (_, forwardRequest) => forwardRequest()) {
  const gateway = {};
  const server = http.createServer(async (request, response) => {
    const { method, url, headers } = request;
    const body = await request.toArray().then(Buffer.concat, () => undefined);
    if (!body) return;
    const forwardRequest = async () => {
      const forwardedHeaders = { ...headers, 'content-length': body.length };
      delete forwardedHeaders['transfer-encoding'];
      const [upstreamResponse] = await once(
        http.request({ host: '127.0.0.1', port, method, path: url, headers: forwardedHeaders, agent: false }).end(body),
        'response',
      );
      const responseBody = await buffer(upstreamResponse);
      const { location } = upstreamResponse.headers;
      // The emulator's upload URLs would bypass the gateway.
      if (location) upstreamResponse.headers.location = location.replace(`:${port}/`, `:${gateway.port}/`);
      return { status: upstreamResponse.statusCode, headers: upstreamResponse.headers, body: responseBody };
    };
    const fault = gateway.selectFault?.(request);
    let result;
    if (!fault || fault.isForwarded)
      result = await handleRequest(request, forwardRequest).catch(() => ({ status: 502 }));
    if (fault) result = fault;
    response.writeHead(result.status, result.headers).end(result.body);
  });
  gateway.port = await listenOnFreePort(t, server);
  return gateway;
}

module.exports = { startStorageGateway };
