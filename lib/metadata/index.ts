// Runs `describe` and the listings as jobs, so that a signal, a timeout or `close()` stops all their statements.
import type * as api from 'presto-stream-client';
import { watchDeadline } from '../cursor/deadline.ts';
import { type JobPlan, planJob } from '../job/options.ts';
import { type JobContext, JobStatements } from '../job/statements.ts';
import { type ApiCall, validateOptionNames } from '../options/names.ts';
import { type ClientDefaults, mergeSharedOptions } from '../options/statement.ts';

export { describeQuery } from './describe.ts';
export { listCatalogs, listColumns, listSchemas, listTables } from './listings.ts';

interface MetadataPlan extends JobPlan {
  isReadOnly: boolean;
}

export type MetadataReader<T> = (statements: JobStatements, isReadOnly: boolean) => Promise<T>;

export function planMetadata(call: ApiCall, options: api.MetadataOptions, defaults: ClientDefaults): MetadataPlan {
  const { readOnly } = mergeSharedOptions(options, defaults);
  validateOptionNames(call, options, defaults.explicitOptions);
  return { ...planJob(options, defaults), isReadOnly: Boolean(readOnly) };
}

export class MetadataJob<T> {
  readonly #abortController = new AbortController();
  readonly #readMetadata: MetadataReader<T>;
  #result!: T;

  constructor(readMetadata: MetadataReader<T>) {
    this.#readMetadata = readMetadata;
  }

  stop(error: Error): void {
    this.#abortController.abort(error);
  }

  async run(plan: MetadataPlan, context: JobContext): Promise<void> {
    using _deadline = watchDeadline(plan, (error) => this.stop(error));
    const statements = new JobStatements(context, plan.statementOptions, this.#abortController.signal);
    this.#result = await this.#readMetadata(statements, plan.isReadOnly);
  }

  async waitForResult(completion: Promise<void>): Promise<T> {
    await completion;
    return this.#result;
  }
}
