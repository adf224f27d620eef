// Converts errors from Rust to JavaScript errors.
import { createOptionError, getErrorMessage, PrestoError, setHintFields } from '../errors.ts';
import type { NativeError } from './types.ts';

/** The response in which an engine reports a failed query. */
interface EngineResponse {
  id?: string;
  error?:
    string | { message?: string; errorName?: string; errorType?: string; errorLocation?: PrestoError['location'] };
}

/** Converts an exception of a native constructor, whose message may be the JSON of a `NativeError`. */
export function convertNativeException(exception: unknown): unknown {
  const message = getErrorMessage(exception);
  return message.startsWith('{') ? convertNativeError(JSON.parse(message)) : exception;
}

export function convertNativeError(nativeError: NativeError): Error {
  const { code, message, status, contentType, data, nodeCode } = nativeError;
  if (code === 'INVALID_OPTION') return setHintFields(createOptionError(message), nativeError);
  const clientCode = typeof code === 'string' ? code : 'HTTP' in code ? `HTTP_${code.HTTP}` : code.CERTIFICATE;
  const response: EngineResponse | undefined = data && typeof data === 'object' ? data : undefined;
  const engineError = typeof response?.error === 'string' ? { message: response.error } : response?.error;
  const error = new PrestoError(engineError?.message ?? engineError?.errorName ?? message, {
    code: engineError?.errorName ?? nodeCode ?? clientCode,
  });
  if (status !== null) {
    error.name += `: code ${status}`;
    Object.assign(error, { response_code: status, response_type: contentType ?? 'application/json', data });
  }
  if (response) {
    Object.assign(error, {
      queryId: response.id ?? undefined,
      errorType: engineError?.errorType,
      location: engineError?.errorLocation,
    });
  }
  return setHintFields(error, nativeError);
}
