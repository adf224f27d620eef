import type { DatabaseIntrospector, Dialect, DialectAdapter, Driver, QueryCompiler } from 'kysely';
import type { Client } from './index.js';

export interface PrestoDialectConfig {
  /** Its options apply to every query, except that values are always typed. `db.destroy()` does not close it. */
  client: Client<boolean>;
}

/** A Kysely dialect for Trino and PrestoDB. */
export class PrestoDialect implements Dialect {
  constructor(config: PrestoDialectConfig);
  createDriver(): Driver;
  createQueryCompiler(): QueryCompiler;
  createAdapter(): DialectAdapter;
  createIntrospector(): DatabaseIntrospector;
}
