// Builds the one statement that changes the target of a load.
import type * as api from 'presto-stream-client';
import { findColumn } from '../insert/columns.ts';
import { quoteText } from '../sql/quote.ts';
import { isRecord } from '../sql/records.ts';
import { sql } from '../sql/template.ts';
import { renderKeyTerms, renderKeyLabel } from './keys.ts';
import type { LoadPlan } from './options.ts';
import type { Target } from './target.ts';

/** The engine fails with these messages if the staged rows do not pass the check. */
export const COUNT_FAILURE = 'the engine read a wrong number of staged rows';
export const DUPLICATE_FAILURE = 'the source has more than one row with the key';

/** The validated rows, as the engine can read them. */
export interface StagedRows {
  relation: api.Sql;
  rowCount: number;
  /** Whether the rows are part of the statement, so that none can be missing. */
  isInline: boolean;
  columns: SourceColumn[];
}

interface SourceColumn {
  name: string;
  type: string;
  /** SQL that computes the value from `relation`. */
  conversion: string;
  hasNulls: boolean;
}

const quoteName = ({ name }: { name: string }): string => quoteText(name, '"');

export class StatementBuilder {
  readonly #plan: LoadPlan;
  readonly #target: Target;
  readonly #rows: StagedRows;
  readonly #keyColumns: SourceColumn[];
  /** The names of the source's columns, separated by commas. */
  readonly #names: api.Sql;

  constructor(plan: LoadPlan, target: Target, rows: StagedRows) {
    this.#plan = plan;
    this.#target = target;
    this.#rows = rows;
    this.#keyColumns = target.keyColumns.map(({ name }) => findColumn(rows.columns, name)!);
    this.#names = sql.raw(rows.columns.map(quoteName).join(', '));
  }

  buildWrite(): api.Sql {
    const { table, mode } = this.#plan;
    if (this.#target.isNew) return this.#buildCreate();
    if (mode === 'upsert') return this.#buildUpsert();
    if (mode === 'replace' && !this.#rows.rowCount) return sql`DELETE FROM ${table}`;
    if (mode === 'replace' && !this.#target.isOverwritten) return this.#buildReplace();
    return sql`INSERT INTO ${table} (${this.#names}) ${this.#buildCheckedQuery(sql`SELECT * FROM load_checked`)}`;
  }

  /** Returns a query for the number of rows in the partitions that were overwritten. */
  buildOverwrittenCount(): api.Sql {
    const countClause = sql`SELECT CAST(count(*) AS varchar) FROM ${this.#plan.table} target`;
    if (!this.#keyColumns.length) return countClause;
    const { keyNames, keysQuery, condition } = this.#matchDistinctKeys();
    const sourceKeys = this.#buildCheckedQuery(keysQuery);
    return sql`${countClause} JOIN (${sourceKeys}) source (${sql.raw(keyNames.join(', '))}) ON ${condition}`;
  }

  #buildCreate(): api.Sql {
    const properties = Object.entries(this.#plan.create!.properties).filter(([, value]) => value !== undefined);
    // Hive requires the partition columns to be last, and in their order.
    const partitioning = this.#plan.create!.properties.partitioned_by;
    const partitionNames = Array.isArray(partitioning) ? partitioning : [];
    const { columns } = this.#target;
    const partitionColumns = partitionNames.flatMap((name) => findColumn(columns, String(name)) ?? []);
    const orderedColumns = [...columns.filter((column) => !partitionColumns.includes(column)), ...partitionColumns];
    const selectList = orderedColumns.map((column) => {
      const value = findColumn(this.#rows.columns, column.name) ? quoteName(column) : 'NULL';
      return `CAST(${value} AS ${column.type}) ${quoteName(column)}`;
    });
    const assignments = properties.map(([name, value]) => sql`${sql.identifier(name)} = ${toPropertyValue(value)}`);
    const withClause = properties.length ? sql`WITH (${sql.join(assignments)})` : sql``;
    const query = this.#buildCheckedQuery(sql`SELECT ${sql.raw(selectList.join(', '))} FROM load_checked`);
    return sql`CREATE TABLE ${this.#plan.table} ${withClause} AS ${query}`;
  }

  #buildUpsert(): api.Sql {
    const sourceTerms = this.#renderKeyTerms('source.');
    const condition = this.#renderKeyTerms('target.').map((term, index) => `${term} = ${sourceTerms[index]}`);
    const updatedColumns = this.#rows.columns.filter((column) => !this.#keyColumns.includes(column)).map(quoteName);
    const assignments = updatedColumns.map((name) => `${name} = source.${name}`).join(', ');
    const updateClause = sql.raw(assignments && `WHEN MATCHED THEN UPDATE SET ${assignments}`);
    const source = this.#buildCheckedQuery(sql`SELECT * FROM load_checked`);
    return sql`MERGE INTO ${this.#plan.table} target USING (${source}) source ON ${sql.raw(condition.join(' AND '))}
      ${updateClause} WHEN NOT MATCHED THEN ${this.#renderInsertClause()}`;
  }

  /**
   * The source is the new rows and their distinct keys. Only the keys match, and delete. The new rows have NULL in the
   * joined columns: a filter on a flag would compare each of them with every old row that has its key.
   */
  #buildReplace(): api.Sql {
    const { keyNames, keysQuery, condition } = this.#matchDistinctKeys();
    const newRows = sql`SELECT ${renderNulls(keyNames.length)}, * FROM load_checked`;
    const keyRows = sql`SELECT *, ${renderNulls(this.#rows.columns.length)} FROM (${keysQuery}) keys`;
    const source = this.#buildCheckedQuery(
      sql`SELECT true, * FROM (${newRows}) UNION ALL SELECT false, * FROM (${keyRows})`,
    );
    const sourceNames = sql`load_is_row, ${sql.raw(keyNames.join(', '))}, ${this.#names}`;
    return sql`MERGE INTO ${this.#plan.table} target USING (${source}) source (${sourceNames}) ON ${condition}
      WHEN MATCHED THEN DELETE WHEN NOT MATCHED AND source.load_is_row THEN ${this.#renderInsertClause()}`;
  }

  /** Returns a query for the distinct keys, the names for its columns, and the condition that joins the target to it. */
  #matchDistinctKeys(): { keyNames: string[]; keysQuery: api.Sql; condition: api.Sql } {
    let targetTerms = this.#renderKeyTerms('target.');
    let keysQuery = sql`SELECT DISTINCT ${sql.raw(this.#renderKeyTerms('').join(', '))} FROM load_staged`;
    if (!this.#keyColumns.length) {
      // Every row has one of these two keys. Without an equality, the join would be quadratic.
      targetTerms = [`(target.${quoteName(this.#rows.columns[0])} IS NULL)`];
      keysQuery = sql`VALUES true, false`;
    }
    const keyNames = targetTerms.map((_, index) => `load_key_${index}`);
    const condition = targetTerms.map((term, index) => `${term} = source.${keyNames[index]}`).join(' AND ');
    return { keyNames, keysQuery, condition: sql.raw(condition) };
  }

  #renderKeyTerms(qualifier: string): string[] {
    return this.#keyColumns.flatMap((column) => renderKeyTerms(qualifier + quoteName(column), column));
  }

  #renderInsertClause(): api.Sql {
    const values = this.#rows.columns.map((column) => `source.${quoteName(column)}`).join(', ');
    return sql`INSERT (${this.#names}) VALUES (${sql.raw(values)})`;
  }

  /** In `query`, `load_staged` is the converted rows, and `load_checked` is those rows or a failure. */
  #buildCheckedQuery(query: api.Sql): api.Sql {
    const { columns, relation } = this.#rows;
    const conversions = sql.raw(columns.map((column) => `${column.conversion} ${quoteName(column)}`).join(', '));
    const failureQuery = this.#buildFailureQuery();
    // As a branch of a union, the check runs even if no row is read. `fail` returns NULL for a NULL message.
    const check = failureQuery
      ? sql`UNION ALL SELECT ${renderNulls(columns.length)} FROM (${failureQuery}) WHERE CAST(fail(message) AS boolean)`
      : sql``;
    return sql`WITH load_staged AS (SELECT ${conversions} FROM ${relation}), load_checked AS (SELECT * FROM load_staged ${check}) ${query}`;
  }

  /** Returns a query of one `message`, which is NULL if the staged rows are complete and their keys are valid. */
  #buildFailureQuery(): api.Sql | undefined {
    const { rowCount, isInline } = this.#rows;
    const checkCount = (count: string): string =>
      `WHEN ${count} <> ${rowCount} THEN '${COUNT_FAILURE}: expected ${rowCount}, got ' || CAST(${count} AS varchar)`;
    if (this.#plan.mode !== 'upsert')
      return isInline ? undefined : sql.raw(`SELECT CASE ${checkCount('count(*)')} END message FROM load_staged`);
    const keyNames = this.#keyColumns.map(quoteName);
    const label = this.#keyColumns.map((column, index) => renderKeyLabel(keyNames[index], column)).join(" || ', ' || ");
    const keyCounts = `SELECT count(*) n, IF(count(*) > 1, ${label}) label FROM load_staged GROUP BY ${keyNames.join(', ')}`;
    const checkKeys = `WHEN max(n) > 1 THEN '${DUPLICATE_FAILURE} (' || min(label) || ')'`;
    return sql.raw(`SELECT CASE ${checkCount('coalesce(sum(n), 0)')} ${checkKeys} END message FROM (${keyCounts})`);
  }
}

function renderNulls(count: number): api.Sql {
  return sql.raw(Array(count).fill('NULL').join(', '));
}

/** A plain object is a map, as for `extra_properties`. */
function toPropertyValue(value: unknown): api.Parameter {
  return (isRecord(value) ? new Map(Object.entries(value as object)) : value) as api.Parameter;
}
