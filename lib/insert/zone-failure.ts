// Recognizes the failure of the check in src/load/conversion.rs, which needs the server's time zone rules.
import { createPrestoError } from '../errors.ts';

const FAILURE_MESSAGE = 'is not exactly one instant, because of a time zone transition';

/** Returns the error to report if that check caused `error`. `rowsDescription` names the rows of the statement. */
export function translateZoneFailure(error: Error, rowsDescription: string): Error | undefined {
  if (!error.message.endsWith(FAILURE_MESSAGE)) return undefined;
  const hint = "pass an offset, a Date or a Temporal value, or select the column AT TIME ZONE 'UTC'";
  return createPrestoError('UNREPRESENTABLE_VALUE', `in ${rowsDescription}, ${error.message}`, { hint, cause: error });
}
