// Tracks write failures that no caller has received. Each becomes a process warning once no caller can receive it.
import { createWarning } from '../errors.ts';

const unhandledErrors = new Set<Error>();

export function addUnhandledError(error: Error): void {
  if (!unhandledErrors.size) process.on('exit', emitAllWarnings);
  unhandledErrors.add(error);
}

export function isErrorUnhandled(error: Error): boolean {
  return unhandledErrors.has(error);
}

/** Returns true if `error` was unhandled before this call. */
export function markErrorHandled(error: Error): boolean {
  const wasUnhandled = unhandledErrors.delete(error);
  if (wasUnhandled && !unhandledErrors.size) process.off('exit', emitAllWarnings);
  return wasUnhandled;
}

export function warnIfUnhandled(error: Error): void {
  if (markErrorHandled(error)) process.emitWarning(createWriteWarning(error));
}

function emitAllWarnings(): void {
  // `emitWarning` defers to the next tick, which never runs during exit.
  for (const error of unhandledErrors) process.emit('warning', createWriteWarning(error));
}

function createWriteWarning(cause: Error): Error {
  return createWarning(
    'UNHEARD_WRITE_FAILURE',
    `a write failed, and its error was not handled: ${cause.message}`,
    cause,
  );
}
