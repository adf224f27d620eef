// Reports the failures of a load: those of the statement that changes the target, and those of the cleanup.
import { appendHint, createPrestoError, emitWarning, getErrorMessage, PrestoError } from '../errors.ts';
import { WRITER_LIMIT_PATTERN } from '../insert/batch-sender.ts';
import { translateZoneFailure } from '../insert/zone-failure.ts';
import type { LoadPlan } from './options.ts';
import { COUNT_FAILURE, DUPLICATE_FAILURE } from './statements.ts';

/** The catalog property that limits open partitions, by the prefix of the connector's error codes. */
const PARTITION_LIMITS: Record<string, string | undefined> = {
  ICEBERG: 'iceberg.max-partitions-per-writer',
  DELTA: 'delta.max-partitions-per-writer',
  HIVE: 'hive.max-partitions-per-writers',
};

/** The error of an engine without MERGE, for the statement itself or for its EXPLAIN. */
const MERGE_SYNTAX_ERROR_PATTERN = /^line 1:\d+: mismatched input 'MERGE'/;

export function translateWriteFailure(error: unknown, { mode }: LoadPlan): unknown {
  if (!(error instanceof PrestoError) || error.mayHaveCommitted) return error;
  const { code, message, queryId } = error;
  const details = { cause: error };
  if (message.startsWith(COUNT_FAILURE)) {
    const hint = 'check that the engine can read staging.location, and that nothing else changes it';
    return Object.assign(createPrestoError('ROW_COUNT_MISMATCH', message, { ...details, hint }), { queryId });
  }
  const isFromKeyCheck = message.startsWith(DUPLICATE_FAILURE);
  if (isFromKeyCheck || code === 'MERGE_TARGET_ROW_MULTIPLE_MATCHES') {
    const problem = isFromKeyCheck ? message : 'the source has more than one row with the same key';
    return Object.assign(createPrestoError('DUPLICATE_KEY', problem, { ...details, option: 'key' }), { queryId });
  }
  const limitProperty = PARTITION_LIMITS[code.split('_')[0]];
  if (limitProperty && WRITER_LIMIT_PATTERN.test(message))
    appendHint(error, `raise ${limitProperty} in the catalog's properties, or load fewer partitions at a time`);
  else if (mode !== 'append' && (code === 'NOT_SUPPORTED' || MERGE_SYNTAX_ERROR_PATTERN.test(message)))
    appendHint(error, `this table cannot be changed with mode: '${mode}' in one statement`, 'mode');
  return translateZoneFailure(error, 'the source') ?? error;
}

export function emitLeftoverWarning(subject: string, cause: unknown): void {
  emitWarning('LOAD_LEFTOVER', `failed to remove ${subject}: ${getErrorMessage(cause)}`, cause);
}
