// Adds hints to the errors whose cause is visible only in the statement.
import { appendHint, type PrestoError } from '../errors.ts';

export interface ParameterUsage {
  hasString: boolean;
  hasArrayAfterIn: boolean;
}

export function addParameterHint(error: PrestoError, { hasString, hasArrayAfterIn }: ParameterUsage): void {
  if (error.errorType !== 'USER_ERROR') return;
  const { message } = error;
  if (hasArrayAfterIn && /\bIN (value|list)|mismatched input/.test(message)) {
    appendHint(error, 'an array is one value, so pass sql.list(array) after IN', 'params');
  } else if (hasString && /\bvarchar\b/.test(message) && /\b(date|timestamp)\b/.test(message)) {
    appendHint(
      error,
      'for a date or a timestamp, pass sql.date(text) or sql.timestamp(text) instead of a string',
      'params',
    );
  }
}

/** PrestoDB responds with a bare 500 if it cannot return a long statement in a header, as it must for a PREPARE. */
export function addHeaderLimitHint(error: PrestoError, sql: string, changesOnlySession: boolean): void {
  const mayExceedLimit = changesOnlySession && encodeURIComponent(sql).length > 7000;
  if (error.code === 'HTTP_431' || (error.code === 'HTTP_500' && mayExceedLimit)) {
    appendHint(
      error,
      'prepared statements and session properties are headers, which PrestoDB limits to 8 kB by default',
    );
  }
}
