// Validates the options that all jobs share.
import type * as api from 'presto-stream-client';
import { selectStatementOptions } from '../options/names.ts';
import { type ClientDefaults, type Deadline, parseDeadline } from '../options/statement.ts';

export interface JobPlan extends Deadline {
  /** The options for each statement of the job. */
  statementOptions: Omit<api.QueryOptions, 'query'>;
}

/** `signal` and `timeout` apply to the whole job, not to each statement. */
export function planJob(options: api.MetadataOptions, defaults: ClientDefaults): JobPlan {
  return {
    statementOptions: { ...selectStatementOptions(options), signal: undefined, timeout: 0 },
    ...parseDeadline(options, defaults),
  };
}
