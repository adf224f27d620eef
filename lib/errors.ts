// Creates and annotates the errors that the library throws.
import type * as api from 'presto-stream-client';

/** The codes of the errors created in JavaScript. `NativeErrorCode` has those created in Rust. */
type ErrorCode =
  | 'CALLBACK_FAILED'
  | 'CANCELLED'
  | 'CLIENT_CLOSED'
  | 'DUPLICATE_KEY'
  | 'EEXIST'
  | 'EMPTY_SOURCE'
  | 'ERR_STREAM_DESTROYED'
  | 'KERBEROS_FAILED'
  | 'LOAD_IN_TRANSACTION'
  | 'MALFORMED_REPLY'
  | 'MALFORMED_SOURCE'
  | 'MISSING_DEPENDENCY'
  | 'MULTIPLE_INSERTS_UNSAFE'
  | 'NESTED_TRANSACTION'
  | 'READ_ONLY'
  | 'RESULT_TOO_LARGE'
  | 'ROW_COUNT_MISMATCH'
  | 'SESSION_BUSY'
  | 'SESSION_CLOSED'
  | 'TIMEOUT'
  | 'TRUNCATED_SOURCE'
  | 'UNREPRESENTABLE_VALUE';

/** The fields that let a program report an error in its own terms, without parsing the message. */
export interface HintFields {
  /** The option that is invalid, or that `hint` refers to. */
  option?: string | null;
  /** How to avoid the error. The message contains it after `; `. */
  hint?: string | null;
}

export class PrestoError extends Error implements api.PrestoError {
  code: string;
  declare errorType?: string;
  declare option?: string;
  declare hint?: string;
  declare queryId?: string;
  declare location?: api.PrestoError['location'];
  declare mayHaveCommitted?: true;
  declare rowCount?: number;
  declare response_code?: number;
  declare response_type?: string;
  declare data?: unknown;

  constructor(message: string, { code, cause }: { code: string; cause?: unknown }) {
    super(message, cause === undefined ? undefined : { cause });
    this.name = 'prestoError';
    this.code = code;
  }
}

/** Appends `details.hint` to `message`. */
export function createPrestoError(
  code: ErrorCode,
  message: string,
  details: HintFields & { cause?: unknown } = {},
): PrestoError {
  return setHintFields(new PrestoError(formatMessage(message, details), { code, cause: details.cause }), details);
}

/** Appends `details.hint` to `message`. */
export function createOptionError(message: string, details: HintFields = {}): TypeError {
  const error = Object.assign(new TypeError(formatMessage(message, details)), { code: 'INVALID_OPTION' });
  return setHintFields(error, details);
}

function formatMessage(message: string, { hint }: HintFields): string {
  return hint ? `${message}; ${hint}` : message;
}

/** Sets the fields that have a value, and leaves the message unchanged. */
export function setHintFields<E extends Error>(error: E, { option, hint }: HintFields): E {
  if (option) Reflect.set(error, 'option', option);
  if (hint) Reflect.set(error, 'hint', hint);
  return error;
}

/** Adds a hint to the message and the fields of an existing error. */
export function appendHint(error: Error, hint: string, option?: string): void {
  appendToMessage(error, `; ${hint}`);
  setHintFields(error, { option, hint });
}

export function createAbortError(signal: AbortSignal): Error {
  const error = new Error('The operation was aborted', { cause: signal.reason });
  return Object.assign(error, { name: 'AbortError', code: 'ABORT_ERR' });
}

export function createCancelledError(): PrestoError {
  return createPrestoError('CANCELLED', 'the statement was cancelled, so its output is incomplete');
}

/** Runs `callback`, which invokes the function in the option `name`. Wraps its errors as `CALLBACK_FAILED`. */
export async function callUserFunction<T>(name: string, callback: () => T | Promise<T>): Promise<T> {
  try {
    return await callback();
  } catch (cause) {
    throw createPrestoError('CALLBACK_FAILED', `the ${name} function failed: ${getErrorMessage(cause)}`, {
      option: name,
      cause,
    });
  }
}

/** Converts any thrown value to an error. An error from another realm, as under Jest, is returned unchanged. */
export function toError(thrown: unknown): Error {
  return typeof thrown === 'object' && thrown && 'message' in thrown
    ? (thrown as Error)
    : new Error(String(thrown), { cause: thrown });
}

export function getErrorMessage(thrown: unknown): string {
  return toError(thrown).message;
}

/** Returns the `code` property of any thrown value, or undefined. */
export function getErrorCode(thrown: unknown): unknown {
  return Reflect.get(Object(thrown), 'code');
}

type WarningCode = 'EXPORT_LEFTOVER' | 'LOAD_LEFTOVER' | 'UNHEARD_WRITE_FAILURE';

export function createWarning(code: WarningCode, message: string, cause?: unknown): Error {
  return Object.assign(new Error(message, { cause }), { name: 'PrestoWarning', code });
}

export function emitWarning(...warningArguments: Parameters<typeof createWarning>): void {
  process.emitWarning(createWarning(...warningArguments));
}

/** Appends `suffix` to the message and the stack of `error`, which may come from user code and may be frozen. */
export function appendToMessage(error: Error, suffix: string): void {
  const { message, stack } = error;
  Reflect.set(error, 'message', message + suffix);
  if (message)
    Reflect.set(
      error,
      'stack',
      stack?.replace(message, () => message + suffix),
    );
}

export function markMayHaveCommitted(error: Error): void {
  if ('mayHaveCommitted' in error) return;
  Reflect.set(error, 'mayHaveCommitted', true);
  appendToMessage(error, '; the write may have committed, so check before you run it again');
}

/** Returns the current stack as a string, which retains none of the caller's objects. */
export function captureCallStack(): string {
  return String(new Error().stack);
}

/** Replaces the stack frames of an asynchronous `error` with those of the originating call. */
export function setCallStack<E extends Error>(callStack: string, error: E): E {
  error.stack = callStack.replace(/^.*/, () => `${error.name}: ${error.message}`);
  return error;
}
