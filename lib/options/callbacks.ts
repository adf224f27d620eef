// Handles callback requests from Rust, using the functions in a client's options and Node's TLS and HTTP modules.
import { parseStringOption } from '../validation.ts';
import { callUserFunction, createOptionError } from '../errors.ts';
import { sendRequest } from '../native/node-http.ts';
import type { CallbackHandler } from '../native/operation.ts';
import type { CallbackRequest } from '../native/types.ts';
import type { Endpoint } from './endpoint.ts';
import { acquireKerberosToken } from './kerberos.ts';
import {
  assertAgentHasNoCertificate,
  verifyServerIdentity,
  hashRootCertificates,
  getRootCertificates,
  getRequestTlsOptions,
} from './tls.ts';

export async function handleCallback(
  endpoint: Endpoint,
  request: CallbackRequest,
  signal: AbortSignal,
): ReturnType<CallbackHandler> {
  if (request.callback !== 'httpRequest') return { value: await getCallbackValue(endpoint, request) };
  const { agent, ssl, settings } = endpoint;
  const isCoordinator = new URL(request.url).origin === settings.network.origin;
  const tlsOptions = getRequestTlsOptions(ssl || {}, isCoordinator, request.isForStorage);
  if (request.omitsCertificate) {
    assertAgentHasNoCertificate(agent);
    for (const name of ['cert', 'key', 'pfx'] as const) delete tlsOptions[name];
  }
  return sendRequest(request, { ...tlsOptions, agent }, signal);
}

async function getCallbackValue(
  { getToken, getHeaders, oauth, kerberos, ssl }: Endpoint,
  request: Exclude<CallbackRequest, { callback: 'request' }>,
): Promise<unknown> {
  switch (request.callback) {
    case 'rootCertificates':
      return getRootCertificates();
    case 'rootCertificatesDigest':
      return hashRootCertificates();
    case 'checkServerIdentity':
      return verifyServerIdentity(ssl, request.host, request.certificate);
    case 'openLogin':
      await callUserFunction('oauth.onRedirect', () => oauth?.onRedirect(request.url));
      return undefined;
    case 'kerberosToken':
      return acquireKerberosToken(kerberos!, request.host);
    case 'headers':
      return getHeaders!();
    case 'token': {
      const result = parseStringOption('the result of token', await callUserFunction('token', () => getToken?.()));
      if (!result) throw createOptionError('the token function returned an empty value', { option: 'token' });
      return result;
    }
  }
}
