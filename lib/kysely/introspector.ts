// Lists the schemas of the client's catalog, and the tables of the client's schema.
import type { ColumnMetadata, DatabaseIntrospector, SchemaMetadata, TableMetadata } from 'kysely';
import type * as api from 'presto-stream-client';
import { sql } from 'presto-stream-client';

export class PrestoIntrospector implements DatabaseIntrospector {
  readonly #client: api.Client<boolean>;

  constructor(client: api.Client<boolean>) {
    this.#client = client;
  }

  async getSchemas(): Promise<SchemaMetadata[]> {
    return (await this.#client.listSchemas()).map((name) => ({ name }));
  }

  async getTables(): Promise<TableMetadata[]> {
    const tables: TableMetadata[] = [];
    for (const { catalog, schema, name, type } of await this.#client.listTables()) {
      const columns = await this.#client.listColumns(sql.identifier(catalog, schema, name));
      tables.push({ name, schema, isView: type === 'view', isForeign: false, columns: columns.map(toColumnMetadata) });
    }
    return tables;
  }
}

function toColumnMetadata({ name, type, nullable, comment }: api.ColumnInfo): ColumnMetadata {
  return {
    name,
    dataType: type,
    isNullable: nullable,
    isAutoIncrementing: false,
    hasDefaultValue: false,
    comment: comment ?? undefined,
  };
}
