// Recognizes the failures that an engine reports although the write may have committed.
import { PrestoError } from '../errors.ts';

/** These can interrupt a commit that then still completes. */
const INTERRUPTING_CODES = [
  'USER_CANCELED',
  'ADMINISTRATIVELY_KILLED',
  'ADMINISTRATIVELY_PREEMPTED',
  'ABANDONED_QUERY',
  'EXCEEDED_TIME_LIMIT',
  'SERVER_SHUTTING_DOWN',
  // The metastore's response can be lost after it has applied the change.
  'HIVE_METASTORE_ERROR',
];

interface FailureInfo {
  type?: string;
  cause?: FailureInfo;
}

export function isCommitStateUnknown(error: Error): boolean {
  if (!(error instanceof PrestoError)) return false;
  if (INTERRUPTING_CODES.includes(error.code)) return true;
  let failure: FailureInfo | undefined = Object(error.data).error?.failureInfo;
  while (failure && !failure.type?.endsWith('CommitStateUnknownException')) failure = failure.cause;
  return Boolean(failure);
}
