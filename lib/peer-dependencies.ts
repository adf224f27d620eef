// Loads the optional peer dependencies.
// They are loaded lazily, because they may not be installed.
import { getErrorCode, createPrestoError } from './errors.ts';

/**
 * `purpose` names the feature in the error message. Each package has a literal `require`, so that file tracers find it.
 */
export function requirePeer<T>(name: '@aws-sdk/client-s3' | '@google-cloud/storage' | 'kerberos', purpose: string): T {
  try {
    if (name === '@aws-sdk/client-s3') return require('@aws-sdk/client-s3');
    return name === 'kerberos' ? require('kerberos') : require('@google-cloud/storage');
  } catch (cause) {
    if (getErrorCode(cause) !== 'MODULE_NOT_FOUND') throw cause;
    throw createPrestoError('MISSING_DEPENDENCY', `${purpose} requires the package ${name}`, {
      hint: `run: npm install ${name}`,
      cause,
    });
  }
}
