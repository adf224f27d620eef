// The entry point `presto-stream-client/kysely`.
import {
  type DatabaseIntrospector,
  type DialectAdapter,
  DialectAdapterBase,
  type Driver,
  type QueryCompiler,
} from 'kysely';
import type * as api from 'presto-stream-client';
import type * as dialect from 'presto-stream-client/kysely';
import { PrestoQueryCompiler } from './compiler.ts';
import { PrestoDriver } from './driver.ts';
import { PrestoIntrospector } from './introspector.ts';
import { createUnsupportedError } from './unsupported.ts';

class PrestoAdapter extends DialectAdapterBase {
  async acquireMigrationLock(): Promise<void> {
    throw createUnsupportedError('locks, which migrations need');
  }

  async releaseMigrationLock(): Promise<void> {}
}

export class PrestoDialect implements dialect.PrestoDialect {
  readonly #client: api.Client<boolean>;

  constructor(config: dialect.PrestoDialectConfig) {
    if (typeof config?.client?.session !== 'function')
      throw new TypeError('PrestoDialect requires { client }, where client is a Client of presto-stream-client');
    this.#client = config.client;
  }

  createDriver(): Driver {
    return new PrestoDriver(this.#client);
  }

  createQueryCompiler(): QueryCompiler {
    return new PrestoQueryCompiler();
  }

  createAdapter(): DialectAdapter {
    return new PrestoAdapter();
  }

  createIntrospector(): DatabaseIntrospector {
    return new PrestoIntrospector(this.#client);
  }
}
