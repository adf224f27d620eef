// Looks up the type of each parameter, because the engines compare no string with a date or a decimal.
import type { CompiledQuery } from 'kysely';
import type * as api from 'presto-stream-client';
import { PrestoError, sql } from 'presto-stream-client';
import { metadataByQuery } from './compiler.ts';
import { convertParameter } from './parameters.ts';

const MAX_CACHED_CHARACTERS = 4_000_000;
/** Another program can alter a table at any time. */
const CACHE_LIFETIME_MS = 60_000;
/**
 * The values that stay unbound in each attempt to describe a statement. An engine cannot resolve `price * ?`, for
 * example, unless that value is bound.
 */
const UNBOUND_VALUE_FILTERS: ((value: unknown) => boolean)[] = [
  () => true,
  (value) => !Number.isSafeInteger(value) && typeof value !== 'bigint',
  (value) => typeof value !== 'number' && typeof value !== 'bigint',
];

type NamedType = { name: string | null; type: string; dataType: api.DataType };

export class ParameterBinder {
  readonly #runner: api.Runner<boolean>;
  /** Keyed by the SQL of a statement or a table name. A value is undefined if the engine has rejected the lookup. */
  readonly #typesBySql = new Map<string, NamedType[] | undefined>();
  #cachedCharacterCount = 0;
  #cacheExpiryTime = 0;
  #catalogs?: Set<string>;

  constructor(runner: api.Runner<boolean>) {
    this.#runner = runner;
  }

  clearCaches(): void {
    this.#typesBySql.clear();
    this.#cachedCharacterCount = 0;
    this.#cacheExpiryTime = performance.now() + CACHE_LIFETIME_MS;
    this.#catalogs = undefined;
  }

  async bindParameters(query: CompiledQuery, signal?: AbortSignal): Promise<api.Parameter[] | undefined> {
    if (performance.now() > this.#cacheExpiryTime || this.#cachedCharacterCount > MAX_CACHED_CHARACTERS)
      this.clearCaches();
    const { schemaNames, insertTable, insertColumns } = metadataByQuery.get(query) ?? {};
    if (schemaNames?.size) await this.#assertNoCatalogAsSchema(schemaNames, signal);
    if (!query.parameters.length) return undefined;

    // DESCRIBE INPUT returns no types for the VALUES of an INSERT.
    const table = insertTable && sql.identifier(...insertTable);
    const columns =
      table && (await this.#getCachedTypes(sql.render(table), () => this.#runner.listColumns(table, { signal })));
    const typesByColumn = new Map(columns?.map(({ name, dataType }) => [name, dataType]));
    const hasOtherParameters = query.parameters.length > (insertColumns?.size ?? 0);
    const parameterTypes = hasOtherParameters ? await this.#getParameterTypes(query, signal) : [];
    return query.parameters.map((value, index) => {
      const column = insertColumns?.get(index)?.toLowerCase();
      return convertParameter(value, column ? typesByColumn.get(column) : parameterTypes[index]);
    });
  }

  async #getParameterTypes(query: CompiledQuery, signal?: AbortSignal): Promise<(api.DataType | undefined)[]> {
    for (const isUnbound of UNBOUND_VALUE_FILTERS) {
      // Every bound number is 1, so that the text does not depend on the values.
      const text = sql.render(
        query.sql,
        query.parameters.map((value) => (isUnbound(value) ? sql.raw('?') : 1)),
      );
      const types = await this.#getCachedTypes(
        text,
        async () => (await this.#runner.describe(text, { signal })).parameters,
      );
      const remainingTypes = types?.values();
      if (remainingTypes)
        return query.parameters.map((value) => (isUnbound(value) ? remainingTypes.next().value?.dataType : undefined));
    }
    return [];
  }

  async #getCachedTypes(sqlText: string, fetchTypes: () => Promise<NamedType[]>): Promise<NamedType[] | undefined> {
    const { catalog, schema }: Partial<api.Client<boolean>> = this.#runner;
    const key = `${catalog}\n${schema}\n${sqlText}`;
    if (this.#typesBySql.has(key)) return this.#typesBySql.get(key);
    const types = await fetchTypes().catch((error: unknown) => {
      // If the statement is invalid, it reports that itself.
      if (error instanceof PrestoError && (error.errorType || error.code === 'HTTP_431')) return undefined;
      throw error;
    });
    // Only the conversion to real loses digits, so only that type must be current: a column can be widened to double.
    if (types?.some(({ type }) => /\breal\b/.test(type))) return types;
    this.#cachedCharacterCount += key.length;
    this.#typesBySql.set(key, types);
    return types;
  }

  /** Kysely reads `hive.shop.events` as the table `shop` in the schema `hive`, before a dialect receives it. */
  async #assertNoCatalogAsSchema(schemaNames: Set<string>, signal?: AbortSignal): Promise<void> {
    const catalogs = (this.#catalogs ??= new Set(await this.#runner.listCatalogs({ signal })));
    const [name] = schemaNames.intersection(catalogs);
    if (!name) return;
    throw new PrestoError(
      `the qualifier ${name} is the name of a catalog, and Kysely drops the third part of a table name; use withSchema('catalog.schema')`,
      { code: 'AMBIGUOUS_NAME' },
    );
  }
}
