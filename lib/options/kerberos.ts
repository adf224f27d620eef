// Acquires SPNEGO tokens from the user's ticket cache, through the optional package `kerberos`.
import type { ClientOptions } from 'presto-stream-client';
import { parseObjectOption, assertKnownOptions, parseStringOption } from '../validation.ts';
import { getErrorMessage, createOptionError, createPrestoError } from '../errors.ts';
import { requirePeer } from '../peer-dependencies.ts';

export type KerberosOption = NonNullable<ClientOptions['kerberos']>;

interface KerberosPackage {
  GSS_MECH_OID_SPNEGO: number;
  initializeClient(
    service: string,
    options: { mechOID: number },
  ): Promise<{ step(challenge: string): Promise<string> }>;
}

export function parseKerberosOption(option: ClientOptions['kerberos']): KerberosOption | undefined {
  if (!parseObjectOption('kerberos', option)) return undefined;
  const service = parseStringOption('kerberos.service', option?.service);
  if (!service || /[@/\s]/.test(service))
    throw createOptionError(
      `kerberos.service must be only a service name, such as trino or HTTP, got ${JSON.stringify(service ?? '')}`,
      { option: 'kerberos.service' },
    );
  assertKnownOptions('kerberos', option!, ['service', 'host']);
  return { service, host: parseStringOption('kerberos.host', option?.host) };
}

/** Returns a new token on every call, because a server accepts each token only once. */
export async function acquireKerberosToken({ service, host }: KerberosOption, requestedHost: string): Promise<string> {
  const kerberos = requirePeer<KerberosPackage>('kerberos', 'Kerberos authentication');
  const principal = [service, host ?? requestedHost].join(process.platform === 'win32' ? '/' : '@');
  try {
    const client = await kerberos.initializeClient(principal, { mechOID: kerberos.GSS_MECH_OID_SPNEGO });
    return await client.step('');
  } catch (cause) {
    const hint = 'run kinit if you have no ticket, or check the service name and the host';
    throw createPrestoError(
      'KERBEROS_FAILED',
      `failed to acquire a Kerberos ticket for ${principal}: ${getErrorMessage(cause)}`,
      {
        option: 'kerberos',
        hint: hint,
        cause,
      },
    );
  }
}
