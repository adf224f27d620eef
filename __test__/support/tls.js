// Compares the outcome of this client's TLS handshake with that of Node's `https`.
const assert = require('node:assert/strict');
const https = require('node:https');
const { Client } = require('../..');

function getNodeTlsOutcome(host, port, ssl, headers) {
  return new Promise((resolve) => {
    const request = https.request({
      host,
      port,
      ...ssl,
      headers,
      agent: false,
      family: 4,
      method: 'POST',
      path: '/v1/statement',
    });
    request.on('response', (response) =>
      resolve(response.resume().statusCode === 200 ? 'ok' : `HTTP_${response.statusCode}`),
    );
    request.on('error', (error) => resolve(error.code)).end('SELECT 1');
  }).catch(() => 'INVALID_OPTION');
}

async function assertTlsOutcome(expected, { host = '127.0.0.1', port, ssl, ...credentials }, headers) {
  const clientOutcome = await new Client({ host, port, ssl, retryTimeout: 0, ...credentials }).ping().then(
    () => 'ok',
    (error) => error.code,
  );
  // Node's code for a failed handshake is either the TLS alert or EPROTO, depending on how it detects the failure.
  const nodeOutcome = (await getNodeTlsOutcome(host, port, ssl, headers)).replace(/^ERR_SSL_.*/, 'EPROTO');
  assert.deepEqual({ clientOutcome, nodeOutcome }, { clientOutcome: expected, nodeOutcome: expected });
}

const HOSTNAME_MISMATCH_CODE = 'ERR_TLS_CERT_ALTNAME_INVALID';

module.exports = { HOSTNAME_MISMATCH_CODE, assertTlsOutcome };
