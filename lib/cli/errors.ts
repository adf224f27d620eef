// The command's errors.

/** Has the same `code` as the library's option errors, because both map to the usage exit code. */
export class UsageError extends Error {
  readonly code = 'INVALID_OPTION';
}

export function getErrorMessage(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
