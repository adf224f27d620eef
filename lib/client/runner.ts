// The methods that `Client` and `Session` share. Each creates a plan, opens a cursor through the dispatcher and runs a job.
// The export, insert, load and metadata modules are loaded lazily, because most programs never use them.
import type * as api from 'presto-stream-client';
import { captureCallStack } from '../errors.ts';
import type { MetadataReader } from '../metadata/index.ts';
import type { ApiCall } from '../options/names.ts';
import { normalizeArguments, planExecute, planQuery } from '../options/statement.ts';
import { runQuery } from '../query.ts';
import { Statement } from '../statement/statement.ts';
import type { Dispatcher } from './dispatcher.ts';
import { runJob } from './job.ts';

export abstract class Runner {
  readonly #dispatcher: Dispatcher;

  constructor(dispatcher: Dispatcher) {
    this.#dispatcher = dispatcher;
  }

  async execute<T>(query: api.ExecuteOptions | string | api.Sql, paramsOrOptions?: object): Promise<api.Statement<T>> {
    const { context } = this.#dispatcher;
    const { cursor, plan } = this.#dispatcher.openCursor(
      () => planExecute(normalizeArguments(query, paramsOrOptions), context),
      captureCallStack(),
    );
    return Statement.open<T>(cursor, plan, context.client, context.fetchInfo);
  }

  async query<R>(query: api.QueryOptions | string | api.Sql, paramsOrOptions?: object): Promise<api.QueryResult<R>> {
    const { context } = this.#dispatcher;
    const { cursor, plan } = this.#dispatcher.openCursor(
      () => planQuery(normalizeArguments(query, paramsOrOptions), context),
      captureCallStack(),
    );
    return runQuery(cursor, plan);
  }

  async export(options: api.ExportOptions): Promise<api.ExportResult> {
    const { planExport, runExport }: typeof import('../export/index.ts') = require('../export/index.ts');
    const { context } = this.#dispatcher;
    const { cursor, plan } = this.#dispatcher.openCursor(() => planExport(options, context), captureCallStack());
    return runExport(cursor, plan);
  }

  async insert(options: api.InsertOptions): Promise<api.InsertResult> {
    const { InsertJob, planInsert }: typeof import('../insert/index.ts') = require('../insert/index.ts');
    return runJob(this.#dispatcher, new InsertJob(), () => planInsert(options, this.#dispatcher.context));
  }

  async load(options: api.LoadOptions): Promise<api.LoadResult> {
    const { LoadJob, planLoad }: typeof import('../load/index.ts') = require('../load/index.ts');
    return runJob(this.#dispatcher, new LoadJob(), () => planLoad(options, this.#dispatcher.context));
  }

  describe(query: string | api.Sql, options: api.DescribeOptions = {}): Promise<api.Description> {
    return this.#readMetadata('describe()', options, (statements, isReadOnly) =>
      loadMetadataModule().describeQuery(statements, query, options, isReadOnly),
    );
  }

  listCatalogs(options: api.MetadataOptions = {}): Promise<string[]> {
    return this.#readMetadata('listCatalogs()', options, loadMetadataModule().listCatalogs);
  }

  listSchemas(catalog?: string | api.Sql, options: api.MetadataOptions = {}): Promise<string[]> {
    return this.#readMetadata('listSchemas()', options, (statements) =>
      loadMetadataModule().listSchemas(statements, catalog),
    );
  }

  listTables(schema?: string | api.Sql, options: api.MetadataOptions = {}): Promise<api.TableInfo[]> {
    return this.#readMetadata('listTables()', options, (statements) =>
      loadMetadataModule().listTables(statements, schema),
    );
  }

  listColumns(table: string | api.Sql, options: api.MetadataOptions = {}): Promise<api.ColumnInfo[]> {
    return this.#readMetadata('listColumns()', options, (statements) =>
      loadMetadataModule().listColumns(statements, table),
    );
  }

  #readMetadata<T>(call: ApiCall, options: api.MetadataOptions, reader: MetadataReader<T>): Promise<T> {
    const { MetadataJob, planMetadata } = loadMetadataModule();
    return runJob(this.#dispatcher, new MetadataJob(reader), () =>
      planMetadata(call, options, this.#dispatcher.context),
    );
  }
}

function loadMetadataModule(): typeof import('../metadata/index.ts') {
  return require('../metadata/index.ts');
}
