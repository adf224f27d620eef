/// <reference types="node" />
import { Agent } from 'node:http';
import { Readable, Writable } from 'node:stream';
import { ConnectionOptions } from 'node:tls';

/** The version of this package. */
export const VERSION: string;

// Options

/** A row as an object. Pass your own row type to `execute` or `query` to replace it. */
export type Row = Record<string, any>;

/**
 * How a `bigint` is converted. No mode rounds: an unsafe value is an error under `'number'`, and a string under
 * `'auto'`.
 */
export type BigintMode = 'auto' | 'bigint' | 'number' | 'string';

/** Converts the values of one base type. It receives a value's text and full SQL type, and is not called for NULL. */
export type Parser = (text: string, type: string) => unknown;

/** How SQL values are converted to JavaScript values. */
export interface ValueOptions {
  /**
   * `'wire'` (default of `execute`) keeps the engine's JSON values; `'typed'` (default of `query`) is the same on all
   * engines; `'json'` is like `'typed'`, with text for each value that `JSON.stringify` would change.
   */
  values?: 'wire' | 'typed' | 'json';
  /** Default: `'auto'` for wire values, `'number'` for typed ones, `'string'` for `'json'`. It also applies to `format: 'jsonl'`. */
  bigint?: BigintMode;
  /**
   * How dates and times are converted in typed values. `'date'` reads those without a time zone as UTC, and truncates
   * to milliseconds. Default: `'text'`.
   */
  dates?: 'text' | 'date' | 'temporal';
  /** Keyed by base type, such as `timestamp` or `timestamp with time zone`. They also apply to nested values. */
  parsers?: Record<string, Parser>;
}

/** The settings under which SQL runs. */
export interface SessionOptions {
  /** Default: `'hive'`. */
  catalog?: string;
  /** Default: `'default'`. */
  schema?: string;
  /** A zone id such as `Europe/Paris`. Default: the server's. */
  timezone?: string;
  /** Session properties, or a `statement.session` string (`name=value,name=value`, URL-encoded). */
  session?: string | Record<string, string | number | boolean | bigint> | null;
  /** Maps a catalog, or `system` on Trino, to a role name, `ALL` or `NONE`. */
  roles?: Record<string, string>;
}

export interface ReadOnlyOptions {
  /**
   * Rejects every statement that could change a table, before it is sent. Nothing that derives from it can turn it off.
   * It guards against mistakes, and is not access control.
   */
  readOnly?: boolean;
}

export interface NewSessionOptions extends SessionOptions, ReadOnlyOptions {}

/** `readOnly` is also sent to the engine. */
export interface TransactionOptions extends ReadOnlyOptions {
  /** Default: the engine's, which is `'read uncommitted'`. */
  isolationLevel?: 'read uncommitted' | 'read committed' | 'repeatable read' | 'serializable';
}

/** Client options that a statement may override. */
export interface SharedOptions extends ValueOptions, SessionOptions, ReadOnlyOptions {
  /** Tags for resource group selection. A tag cannot contain a comma. */
  clientTags?: readonly string[];
  /** Free text shown with the query on the server. */
  clientInfo?: string;
  /** Identifies the query in the server's logs. */
  traceToken?: string;
  /** Credentials that the server passes on to connectors. */
  extraCredentials?: Record<string, string>;
  /** Whether responses are compressed. Default: `'auto'`, which selects the faster setting for the connection. */
  compression?: 'auto' | boolean;
  /**
   * Whether a read requests the next page while the current page is still arriving. A page whose transfer then fails is
   * lost. Default: `'auto'`, which pipelines only if the read can run again, as in `query` and a staged `export`.
   */
  pipelining?: 'auto' | boolean;
  /**
   * Whether Trino may return rows as spooled segments. By default it may, and a read restarts without spooling if the
   * segments cannot be downloaded.
   */
  spooling?: boolean;
  /**
   * Whether PrestoDB may send binary pages, if they decode to the same values. This may run a small extra query.
   * Default: true.
   */
  binaryResults?: boolean;
  /** The maximum size of the result that `query` buffers. A larger result is an error. Default: 256 MiB. */
  maxResultBytes?: number;
}

/** A replacement for `JSON`, such as `json-bigint`. */
export interface JsonParser {
  parse(text: string): any;
  stringify?(value: any): string;
}

export type Headers = Record<string, string>;

/** `undefined` or an empty value means the default. An unknown option is ignored, unless it resembles a known one. */
export interface ClientOptions<ObjectMode extends boolean = boolean> extends SharedOptions {
  /**
   * `http(s)://[user[:password]@]host[:port][/catalog[/schema]]`, `host:port`, a `trino://`, `presto://` or JDBC URL, or a
   * link from the web UI. The other options override it.
   */
  url?: string | URL;
  /** Default: `'localhost'`. */
  host?: string;
  /** Default: 8080, or with `url` 80 or 443. */
  port?: number | string;
  /** A gateway's path prefix. */
  basePath?: string;
  /**
   * `true` or Node's TLS options for HTTPS. Sending credentials over HTTP to a non-loopback host requires an explicit
   * `false`.
   */
  ssl?: boolean | ConnectionOptions;
  /** Default: the user of the process. */
  user?: string;
  /** Authenticates `user` with Basic authentication. */
  password?: string;
  /** The credentials of the account that impersonates `user`. */
  auth?: { user: string; password: string };
  /** A bearer token. A function is called once, and again after a 401, not for each request. */
  token?: string | (() => string | Promise<string>);
  /** The engines' OAuth2 flow. `onRedirect` shows the user the page on which to log in. */
  oauth?: { onRedirect(url: string): unknown };
  /**
   * Authenticates by SPNEGO with the user's ticket cache. Requires the package `kerberos`. `host` defaults to the
   * coordinator's.
   */
  kerberos?: { service: string; host?: string };
  /** Sent with every request to the coordinator. A function is called for each request. */
  headers?: Headers | (() => Headers | Promise<Headers>);
  /** Default: `'nodejs-client'`. */
  source?: string;
  /** The header dialect. Default: `'auto'`. */
  engine?: 'auto' | 'presto' | 'trino';
  /**
   * A proxy URL, `'env'` for `HTTP_PROXY`, `HTTPS_PROXY` and `NO_PROXY`, or `false` for none. Default: the same as
   * `node:http`.
   */
  proxy?: string | URL | false;
  /** Sends the requests through `node:http` and `node:https` with this agent. */
  agent?: Agent;
  /** Other hosts, as `host` or `host:port`, that may receive credentials by a redirect or a `nextUri`. */
  trustedHosts?: readonly string[];
  /** The default `timeout` of statements, in milliseconds. */
  statementTimeout?: number;
  /** The maximum delay, in milliseconds, between polls that return immediately with no progress. Default: 3,000. */
  pollInterval?: number;
  /** The idle timeout of one request, in milliseconds, after which it is retried. Default: 30,000. */
  requestTimeout?: number;
  /** How long consecutive failures are retried, in milliseconds. Default: 120,000. */
  retryTimeout?: number;
  /** The maximum size of a response, after decompression. Default: 512 MiB. */
  maxPageBytes?: number;
  /** Parses wire rows and the responses of `status`, `nodes` and `cluster`. It is slower than the native parser. */
  jsonParser?: JsonParser;
  /** Whether `execute` emits row objects instead of CSV. Default: false. */
  objectMode?: ObjectMode;
}

/** A `Temporal` value. It is declared by tag, so that it needs no `lib` setting in tsconfig.json. */
export interface TemporalValue {
  readonly [Symbol.toStringTag]: `Temporal.${'PlainDate' | 'PlainTime' | 'PlainDateTime' | 'Instant' | 'ZonedDateTime' | 'Duration'}`;
}

/** A value that can be bound to a `?` placeholder or interpolated into a `sql` template. */
export type Parameter =
  | null
  | boolean
  | number
  | bigint
  | string
  | Date
  | TemporalValue
  | Uint8Array
  | Sql
  | readonly Parameter[]
  | ReadonlyMap<Parameter, Parameter>;

/** One value for each `?`, or for each `:name`. */
export type Params = readonly Parameter[] | Readonly<Record<string, Parameter>>;

/** The options shared by the methods that run a statement. */
export interface StatementOptions extends SharedOptions {
  /**
   * The SQL. Without `params`, a string is sent unchanged, except that a trailing semicolon and a byte-order mark are
   * removed.
   */
  query: string | Sql;
  params?: Params;
  /** Ends the result after this many rows, and cancels the query. `truncated` reports whether there were more. */
  maxRows?: number;
  /** Cancels the statement, which then fails with an `AbortError`. */
  signal?: AbortSignal;
  /** Milliseconds until the statement is cancelled and fails; 0 means never. Default: the client's `statementTimeout`, or none. */
  timeout?: number;
}

export interface RowOptions extends StatementOptions {
  /** Default: `'object'`. */
  rowMode?: 'object' | 'array';
}

export interface QueryOptions extends RowOptions {
  /** Called for each response from the server. */
  onProgress?(progress: QueryProgress): void;
}

/** The options of the short forms, whose first argument is the SQL. */
type Rest<Options> = Omit<Options, 'query'>;

/** The options of the methods that write their own SQL. */
export type MetadataOptions = Omit<
  StatementOptions,
  'query' | 'params' | 'maxRows' | keyof ValueOptions | 'maxResultBytes'
>;

/** Without `params`, placeholders stay unbound. For row objects, duplicate column names are numbered as by `query`. */
export interface DescribeOptions extends MetadataOptions, Pick<RowOptions, 'params' | 'rowMode'> {}

/** The options that `insert` and `load` share. */
export interface WriteOptions extends MetadataOptions {
  /** A name such as `hive.shop.events`, or a `sql.identifier`. */
  table: string | Sql;
  /** The columns to fill, and the order of the values in an array row. Default: all. */
  columns?: readonly string[];
  /** Whether a string for a `json` column is JSON text, or a value that is a string. Without it, an ambiguous string is an error. */
  json?: 'text' | 'value';
  /** The encoding of a string for a `varbinary` column. Default: `'base64'` in a text file, and otherwise an error. */
  binary?: 'base64' | 'utf8' | 'hex';
}

export interface InsertOptions extends WriteOptions {
  /**
   * Objects, or arrays in the order of `columns`. Values are strings, or of the types that `query` returns. A missing
   * key is NULL.
   */
  rows: Iterable<object> | AsyncIterable<object>;
  /** The maximum number of rows in one statement. Default: as many as fit. */
  batchSize?: number;
  /** Called after each batch. */
  onProgress?(progress: InsertProgress): void;
}

export type LoadFormat = 'csv' | 'jsonl' | 'parquet' | 'arrow';
export type LoadMode = 'append' | 'upsert' | 'replace';

export interface LoadOptions extends WriteOptions {
  /**
   * The path or `file:` URL of a file or a directory, or a list of them; the bytes of a file, with `format`; an unread
   * statement of any client; or rows as `insert` takes them.
   */
  from: string | URL | readonly (string | URL)[] | Uint8Array | Iterable<unknown> | AsyncIterable<unknown>;
  /** Default: inferred from the extension of each file. */
  format?: LoadFormat;
  csv?: CsvLoadOptions;
  /**
   * `'upsert'` updates the rows whose `key` is in the source, and adds the others. `'replace'` first deletes the rows
   * whose `key` is in the source, or all rows if there is no `key`. Default: `'append'`.
   */
  mode?: LoadMode;
  /** One or more columns, which the source must have. NULL matches NULL. */
  key?: string | readonly string[];
  /** Whether `'replace'` without a `key` may empty the table. Default: false. */
  allowEmptySource?: boolean;
  /** Creates the table if it does not exist. */
  create?: boolean | CreateOptions;
  /** Where rows are staged if they exceed one statement. */
  staging?: {
    /** The schema of the temporary table. Default: that of `table`. With `location`, it must be in a Hive catalog. */
    schema?: string | Sql;
    /** A directory for Parquet files that the engine can read: `s3://bucket/prefix`, `gs://bucket/prefix` or a path. */
    location?: string | URL;
    /** Your own `Storage` of `@google-cloud/storage`, or `S3Client` of `@aws-sdk/client-s3`. */
    storage?: object;
  };
  onProgress?(progress: LoadProgress): void;
}

export interface CsvLoadOptions {
  /** Default: whichever of `,`, `;`, tab and `|` the header has. */
  delimiter?: string;
  /** Without a header, the cells are in the order of `columns`. Default: true. */
  header?: boolean;
  /** The unquoted text that represents NULL. Default: the empty string. */
  null?: string;
  /** A label such as `'windows-1252'`. A byte-order mark overrides it. Default: UTF-8. */
  encoding?: string;
  /** A pattern such as `'DD/MM/YYYY'`. Without it, a date that could be read in two ways is an error. */
  dateFormat?: string;
  /** Without it, a number that could be read in two ways is an error. */
  decimalSeparator?: '.' | ',';
  /** Whether a row of empty cells is skipped, or is a row of NULLs. Without it, such a row is an error. */
  emptyRows?: 'skip' | 'null';
  /** Whether a cell such as `="00123"` is the text that a spreadsheet displays. Without it, such a cell is an error. */
  formulas?: 'unescape' | 'keep';
}

export interface CreateOptions {
  /** The types of some or all columns. The others are inferred from the source. */
  columns?: Readonly<Record<string, string>> | readonly Column[];
  /** Table properties, such as `{ partitioning: ['day(created_at)'] }`. */
  properties?: Readonly<Record<string, Parameter | Readonly<Record<string, string>>>>;
}

export interface LoadProgress {
  phase: 'preparing' | 'staging' | 'committing' | 'cleanup';
  /** The number of rows that have been validated. */
  rowCount: number;
  /** The size of those rows as they are sent. */
  bytes: number;
  /** The id of the statement that changed the table, once it has. */
  queryId: string | null;
}

export interface LoadResult {
  /** The number of rows in the source. */
  rowCount: number;
  /** The id of the statement that changed the table, or null if an empty source needed none. */
  queryId: string | null;
}

export type TextFormat = 'csv' | 'excel' | 'hive' | 'jsonl';
export type BinaryFormat = 'arrow' | 'parquet';
export type Format = TextFormat | BinaryFormat;

export interface FormatOptions {
  /**
   * Default of `execute`: the CSV of 1.0.15. Default of `export`: inferred from the extension, else `'jsonl'`. An
   * unsupported extension, such as `.xlsx`, is an error.
   */
  format?: Format;
  /** For `'csv'` and `'excel'`. */
  csv?: {
    /** Default: a comma. */
    delimiter?: string;
    /** Default: true. */
    header?: boolean;
    /** The unquoted text that represents NULL. Default: the empty string. */
    null?: string;
    /** Whether to quote all text values (default), or only those that require quoting. */
    quote?: 'text' | 'needed';
    /** Default: `'\n'`, and `'\r\n'` for `'excel'`. */
    newline?: '\n' | '\r\n';
  };
  /** For `'hive'`. */
  hive?: {
    /** The table's escape character; `true` is a backslash. Default: none. */
    escape?: string | boolean;
  };
}

/** Files that you open yourself. They are not staged: on a failure the open Writables are destroyed. */
export interface CustomDestination {
  /** A name or a pattern, as for a path. */
  name: string;
  open(name: string): Writable | Promise<Writable>;
}

/** A path, `gs://bucket/name` or `s3://bucket/name`. In the last part, `{}` or `{:05d}` is the file's number from 0. */
export type Destination = string | URL | CustomDestination;

export interface ExportOptions extends Omit<StatementOptions, keyof ValueOptions | 'maxResultBytes'>, FormatOptions {
  to: Destination;
  /** For `'jsonl'`. Default: digits, whatever the client's option is. */
  bigint?: BigintMode;
  /** Default: whether the name ends in `.gz`. No Content-Encoding is set. */
  gzip?: boolean;
  /** The approximate maximum size of a file in bytes, before gzip. Requires `{}` in `to`. Default: 1,900,000,000. */
  maxFileSize?: number;
  /** Where to write a BigQuery schema. Column names and values are then written in the form that BigQuery loads. */
  schemaFile?: Destination;
  /** Written to `schemaFile` instead of the derived schema. */
  bigquerySchema?: readonly object[] | string;
  /** Columns that become `column=value` directories, and are omitted from the files. Requires `{}` in `to`. */
  partitionBy?: string | readonly string[];
  /**
   * `true` replaces the files that match `to`, and removes the remaining matches. `'partitions'` does so only in the
   * partitions that this export writes. With `false`, an existing file is an error. Default: a single file is replaced,
   * and existing numbered files are an error.
   */
  overwrite?: boolean | 'partitions';
  /** Whether to write a file for an empty result. Default: true. */
  writeOnEmpty?: boolean;
  /** Your own `Storage` of `@google-cloud/storage`, or `S3Client` of `@aws-sdk/client-s3`. */
  storage?: object;
  onProgress?(progress: ExportProgress): void;
}

export interface ExecuteOptions extends RowOptions, FormatOptions {
  /** Whether to emit rows instead of CSV. Default: true with `rowMode`, else the client's `objectMode`. */
  objectMode?: boolean;
  /** As for any `Readable`. */
  highWaterMark?: number;
  /** Adds the server's query info to the `success` event. */
  info?: boolean;
  /** `null` makes a text stream emit Buffers. */
  encoding?: 'utf8' | null;
}

// Results

/** A column as the server describes it. */
export interface Column {
  name: string;
  /** Such as `varchar(25)`. */
  type: string;
  typeSignature?: unknown;
  /** The parsed `type`. The columns of a `Statement` do not have it. */
  dataType?: DataType;
}

export interface TypedColumn extends Column {
  dataType: DataType;
}

/** A parsed SQL type, which is the same on every engine. `unknown` is the type of NULL. */
export type DataType =
  | { name: 'boolean' | 'tinyint' | 'smallint' | 'integer' | 'bigint' | 'real' | 'double' | 'number' }
  | { name: 'varbinary' | 'json' | 'date' | 'uuid' | 'ipaddress' | 'unknown' }
  | { name: 'interval day to second' | 'interval year to month' }
  | { name: 'decimal'; precision: number; scale: number }
  | { name: 'varchar'; length: number | null }
  | { name: 'char'; length: number }
  | { name: 'time' | 'time with time zone' | 'timestamp' | 'timestamp with time zone'; precision: number }
  | { name: 'array'; element: DataType }
  | { name: 'map'; key: DataType; value: DataType }
  | { name: 'row'; fields: { name: string | null; dataType: DataType }[] }
  | { name: 'other'; text: string };

export interface Description {
  columns: TypedColumn[];
  /** One for each unbound placeholder, in order. `name` is null for `?`. A type that has no context is `unknown`. */
  parameters: { name: string | null; type: string; dataType: DataType }[];
}

export interface TableInfo {
  catalog: string;
  schema: string;
  name: string;
  type: 'table' | 'view';
}

export interface ColumnInfo extends TypedColumn {
  nullable: boolean;
  comment: string | null;
}

/** The server's statistics for a query. The available fields depend on the engine. */
export interface Stats {
  state: string;
  queued?: boolean;
  scheduled?: boolean;
  nodes?: number;
  totalSplits?: number;
  queuedSplits?: number;
  runningSplits?: number;
  completedSplits?: number;
  cpuTimeMillis?: number;
  wallTimeMillis?: number;
  elapsedTimeMillis?: number;
  processedRows?: number;
  processedBytes?: number;
  [figure: string]: any;
}

export interface Warning {
  warningCode: { code: number; name: string };
  message: string;
}

/** The final stats, which are also under `stats`. */
export interface Success extends Stats {
  stats: Stats;
  /** With `info: true`: the JSON of `/v1/query/{id}`, or `{ error }` if that request failed. */
  info?: any;
}

export interface QueryResult<R = Row> {
  rows: R[];
  columns: TypedColumn[];
  /** Whether the result has more than `maxRows` rows. */
  truncated: boolean;
  queryId: string;
  /** The query's page in the server's web UI. */
  infoUri: string | null;
  /** Such as `INSERT`; null for a query. */
  updateType: string | null;
  /** The number of rows written, if the engine reports it. */
  updateCount: number | null;
  stats: Stats;
  warnings: Warning[];
}

export interface QueryProgress {
  queryId: string;
  /** Such as `QUEUED` or `RUNNING`. */
  state: string;
  stats: Stats;
}

export interface InsertResult {
  /** The number of rows inserted. */
  rowCount: number;
}

/** The number of rows inserted so far, and the progress of the last batch's statement. */
export interface InsertProgress extends InsertResult, QueryProgress {}

/** The numbers of rows, bytes and files written so far. */
export interface ExportProgress extends QueryProgress {
  rows: number;
  bytes: number;
  files: number;
}

/** The context on the tracing channel `presto-stream-client:statement`. */
export interface StatementTrace {
  /** The SQL, with `?` for each value. */
  query: string;
  /** Set once the server has accepted the statement. */
  queryId: string | undefined;
  /** The latest statistics from the server. */
  stats: Stats | undefined;
  /** Set if the statement fails. An engine's message may quote a value. */
  error: Error | undefined;
}

export interface ExportedFile {
  /** The full path or URL. */
  name: string;
  rowCount: number;
  /** The stored size, after gzip. */
  bytes: number;
}

export interface ExportResult {
  queryId: string;
  infoUri: string | null;
  rowCount: number;
  /** Whether the result has more than `maxRows` rows. */
  truncated: boolean;
  /** Ordered by file number, excluding the schema file. */
  files: ExportedFile[];
}

/** The events of a `Statement` that emits `T`, with their arguments. */
export interface StatementEvents<T> {
  /** On each response, up to and including the first with the state FINISHED. */
  state: [state: string, stats: Stats];
  /** When the state differs from the last one. */
  state_change: [state: string, stats: Stats];
  /** Once, before the first `data`, also for an empty result. */
  columns: [columns: Column[]];
  /** Once for each warning. */
  warning: [warning: Warning];
  /** Once, after the last page and before `end`. */
  success: [result: Success];
  data: [chunk: T];
  /** At most once. */
  error: [error: PrestoError | Error];
  end: [];
  close: [];
}

type Listen<T, This> = {
  <E extends keyof StatementEvents<T>>(event: E, listener: (...args: StatementEvents<T>[E]) => void): This;
  <E extends string | symbol>(event: Exclude<E, keyof StatementEvents<T>>, listener: (...args: any[]) => void): This;
  (event: never, listener: (...args: any[]) => void): This;
};

/**
 * A statement's result as a stream of `T`. A write starts immediately, and a read starts when the stream is first read.
 */
export class Statement<T = any> extends Readable {
  protected constructor();
  readonly query_id: string;
  /** The query's page in the server's web UI. */
  readonly infoUri: string | null;
  readonly client: Client<boolean>;
  /** The last state seen, or null before the first. */
  readonly state: string | null;
  /** The current session properties, in the string form of the `session` option, or null if there are none. */
  readonly session: string | null;
  /** Null until the `columns` event. */
  columns: Column[] | null;
  /** The `info` option, which can be changed until the statement ends. */
  fetchInfo: boolean;
  readonly stats: Stats | null;
  readonly updateType: string | null;
  readonly updateCount: number | null;
  readonly warnings: Warning[];
  /** Whether the result has more than `maxRows` rows. It is final at `success`. */
  readonly truncated: boolean;

  /**
   * Cancels the query on the server, and ends the stream with no error and no `success`. Arrow and Parquet fail.
   * A write that has reported its count is awaited instead, and this rejects if its commit fails.
   */
  cancel(): Promise<void>;
  /** Starts the query and consumes nothing. Resolves at the first rows or the end, and rejects on failure. */
  ready(): Promise<void>;
  /** Iterates over the rows of an object-mode stream in arrays. */
  batches(): AsyncIterableIterator<T[]>;
  /** A web stream of bytes, or of rows, as for `new Response(...)`. Cancelling it cancels the query, and `cancel()` fails it. */
  toWeb(): ReadableStream<T extends string | Buffer ? Uint8Array : T>;
  [Symbol.asyncIterator](): NodeJS.AsyncIterator<T>;
  /** Destroys the stream. It cancels a read; it waits for a write, and rejects if that fails. */
  [Symbol.asyncDispose](): Promise<void>;

  on: Listen<T, this>;
  once: Listen<T, this>;
  off: Listen<T, this>;
  addListener: Listen<T, this>;
  prependListener: Listen<T, this>;
  prependOnceListener: Listen<T, this>;
  removeListener: Listen<T, this>;
}

// Running statements

/** The methods that `Client` and `Session` share. `ObjectMode` is the client's default. */
export interface Runner<ObjectMode extends boolean = false> {
  /** Submits a statement and returns its result as a stream. A write runs whether or not it is read. */
  execute<R extends unknown[] = any[]>(options: ExecuteOptions & { rowMode: 'array' }): Promise<Statement<R>>;
  execute<R = Row>(options: ExecuteOptions & ({ objectMode: true } | { rowMode: 'object' })): Promise<Statement<R>>;
  execute(options: ExecuteOptions & ({ encoding: null } | { format: BinaryFormat })): Promise<Statement<Buffer>>;
  execute(
    options: ExecuteOptions & ({ format: TextFormat } | { objectMode: false; format?: undefined }),
  ): Promise<Statement<string>>;
  execute<R = Row>(
    options: ExecuteOptions & { objectMode?: undefined; rowMode?: undefined; format?: undefined },
  ): Promise<Statement<ObjectMode extends true ? R : string>>;
  execute<R = Row>(options: ExecuteOptions): Promise<Statement<R | any[] | string | Buffer>>;
  // The same, with the SQL first.
  execute<R extends unknown[] = any[]>(
    query: string | Sql,
    options: Rest<ExecuteOptions> & { rowMode: 'array' },
  ): Promise<Statement<R>>;
  execute<R = Row>(
    query: string | Sql,
    options: Rest<ExecuteOptions> & ({ objectMode: true } | { rowMode: 'object' }),
  ): Promise<Statement<R>>;
  execute(
    query: string | Sql,
    options: Rest<ExecuteOptions> & ({ encoding: null } | { format: BinaryFormat }),
  ): Promise<Statement<Buffer>>;
  execute(
    query: string | Sql,
    options: Rest<ExecuteOptions> & ({ format: TextFormat } | { objectMode: false; format?: undefined }),
  ): Promise<Statement<string>>;
  execute<R = Row>(
    query: string | Sql,
    options?:
      | readonly Parameter[]
      | (Rest<ExecuteOptions> & { objectMode?: undefined; rowMode?: undefined; format?: undefined }),
  ): Promise<Statement<ObjectMode extends true ? R : string>>;
  execute<R = Row>(query: string | Sql, options: Rest<ExecuteOptions>): Promise<Statement<R | any[] | string | Buffer>>;

  /** Runs a statement to completion and returns all its rows, as typed values by default. */
  query<R extends unknown[] = any[]>(options: QueryOptions & { rowMode: 'array' }): Promise<QueryResult<R>>;
  query<R = Row>(options: QueryOptions): Promise<QueryResult<R>>;
  query<R extends unknown[] = any[]>(
    query: string | Sql,
    options: Rest<QueryOptions> & { rowMode: 'array' },
  ): Promise<QueryResult<R>>;
  query<R = Row>(
    query: string | Sql,
    paramsOrOptions?: readonly Parameter[] | Rest<QueryOptions>,
  ): Promise<QueryResult<R>>;

  /** Inserts rows into a table, in batches. Each batch autocommits, unless a transaction is open. */
  insert(options: InsertOptions): Promise<InsertResult>;

  /** Loads files, a statement or rows into a table. Exactly one statement changes it, after all rows are validated. */
  load(options: LoadOptions): Promise<LoadResult>;

  /** Streams a result into files, which are published under their final names only after the query has succeeded. */
  export(options: ExportOptions): Promise<ExportResult>;

  /** Returns the columns that a statement would return, and reads no table. */
  describe(query: string | Sql, options?: DescribeOptions): Promise<Description>;

  listCatalogs(options?: MetadataOptions): Promise<string[]>;
  /** Default: the current catalog. A name is dotted text or a `sql.identifier`. */
  listSchemas(catalog?: string | Sql, options?: MetadataOptions): Promise<string[]>;
  /** Default: the current schema. */
  listTables(schema?: string | Sql, options?: MetadataOptions): Promise<TableInfo[]>;
  listColumns(table: string | Sql, options?: MetadataOptions): Promise<ColumnInfo[]>;

  /** Commits when `work` resolves, and rolls back when it throws or one of its statements failed. */
  transaction<T>(work: (transaction: Session<ObjectMode>) => T | Promise<T>, options?: TransactionOptions): Promise<T>;
}

export interface Client<ObjectMode extends boolean = false> extends Runner<ObjectMode> {}

/** A client for one coordinator. It keeps no session state between statements. */
export class Client<ObjectMode extends boolean = false> {
  constructor(options?: ClientOptions<ObjectMode> | string | URL);
  catalog: string;
  schema: string;
  pollInterval: number;
  jsonParser: JsonParser;
  objectMode: boolean;
  /** The TLS options, or false for plain HTTP. */
  readonly ssl: Readonly<ConnectionOptions> | false;

  /** Returns the server's query info, from `/v1/query/{queryId}`. */
  status(queryId: string): Promise<any>;
  /** Cancels a query by its id. A statement that is reading it fails. */
  kill(queryId: string): Promise<void>;
  /** Returns the cluster's nodes, or only the failing ones if `failed` is true. */
  nodes(failed?: boolean): Promise<any[]>;
  /** Returns the counts of the cluster's queries and workers. */
  cluster(): Promise<any>;
  /** Resolves if the coordinator accepts this client's credentials and runs a query. */
  ping(): Promise<void>;
  /** Creates a session, whose statements share the state of USE, SET SESSION, PREPARE, transactions and so on. */
  session(options?: NewSessionOptions): Session<ObjectMode>;
  /**
   * Creates a client with other options that shares the connections. New credentials replace this client's whole
   * identity.
   */
  with<Mode extends boolean = ObjectMode>(options: ClientOptions<Mode>): Client<Mode>;
  /** Cancels the running statements, including those of clients created by `with`, and rejects later calls. */
  close(): Promise<void>;
  [Symbol.asyncDispose](): Promise<void>;
}

export interface Session<ObjectMode extends boolean = false> extends Runner<ObjectMode> {}

/** Keeps session state between statements, and runs one at a time. Created by `client.session()`. */
export class Session<ObjectMode extends boolean = false> {
  protected constructor();
  /** Cancels the running statement, rolls back an open transaction and rejects later calls. */
  close(): Promise<void>;
  [Symbol.asyncDispose](): Promise<void>;
}

/** A query, server or network error. */
export class PrestoError extends Error {
  constructor(message: string, details: { code: string; cause?: unknown });
  /** `prestoError`, or `prestoError: code N` with an HTTP status. A failed query has status 200. */
  name: string;
  /** The engine's `errorName`, such as `SYNTAX_ERROR`, or a client code, such as `ECONNREFUSED` or `HTTP_401`. */
  code: string;
  /** The engine's class of error, such as `USER_ERROR`. */
  errorType?: string;
  /** The option that is invalid, or that `hint` refers to, such as `ssl.ca`. An `INVALID_OPTION` `TypeError` has it too. */
  option?: string;
  /** How to avoid the error. `message` contains it after `; `. An `INVALID_OPTION` `TypeError` has it too. */
  hint?: string;
  /** Set, on an error of any class, once the server has accepted the statement. */
  queryId?: string;
  /** Set on every error of `insert`: the number of rows inserted before the error. */
  rowCount?: number;
  /** The 1-based position in your SQL. Each bound value counts as one character. */
  location?: { lineNumber: number; columnNumber: number };
  /** Set, on an error of any class, if a write had started and is not known to have failed. */
  mayHaveCommitted?: true;
  response_code?: number;
  response_type?: string;
  /** The response of a failed query, with `error`; or the body of an HTTP failure as text. */
  data?: any;
  cause?: unknown;
}

// SQL with values

/** A statement or a fragment whose values are stored separately from its SQL text. */
export interface Sql {
  readonly [Symbol.toStringTag]: 'Sql';
}

/** A tagged template whose values are bound. Templates nest. */
export const sql: {
  (strings: TemplateStringsArray, ...values: Parameter[]): Sql;
  /** A quoted name: `sql.identifier('sales', 'orders')` is `"sales"."orders"`. */
  identifier(...parts: string[]): Sql;
  /** A comma-separated list of values. An empty list is false under IN and true under NOT IN. */
  list(values: Iterable<Parameter>): Sql;
  /**
   * Joins fragments or values with a trusted `separator`, by default a comma. Empty `parts` produce an empty fragment.
   */
  join(parts: Iterable<Parameter>, separator?: string | Sql): Sql;
  /** A row value, as for `(a, b) IN` or `VALUES`. */
  row(...values: Parameter[]): Sql;
  /** Inserts `text` into the statement without escaping. Never pass untrusted input. */
  raw(text: string): Sql;
  /** A `date`, from the UTC fields of a `Date` or from ISO text. */
  date(value: Date | string): Sql;
  /** A `timestamp` with no zone, from the UTC fields of a `Date` or from ISO text. */
  timestamp(value: Date | string): Sql;
  /** Returns the SQL that would be sent, with its values rendered as literals. */
  render(query: string | Sql, params?: Params): string;
  /** A value of a type that JavaScript lacks: `sql.typed('1.50', 'decimal')`. */
  typed(value: string | number | bigint, type: string): Sql;
  /**
   * Splits a script into statements, without their semicolons. Semicolons in strings, comments and routine bodies are
   * ignored.
   */
  split(script: string): string[];
};

export {};
