// Determines the columns of a table that `load` creates, in types that its connector can store.
import { createOptionError } from '../errors.ts';
import { findColumn, selectColumns } from '../insert/columns.ts';
import { detectPrestoDb } from '../job/engine.ts';
import type { JobStatements } from '../job/statements.ts';
import { parseType } from '../native/addon.ts';
import type { ColumnSpec, Field, SqlType } from '../native/types.ts';
import { quoteText } from '../sql/quote.ts';
import { sql } from '../sql/template.ts';
import type { LoadPlan } from './options.ts';
import type { LoadSource } from './source.ts';

/** The scalar types of a connector that does not store them all. Any other type becomes `varchar`. */
interface TypeSupport {
  minIntegerBits: number;
  timeDigits?: number;
  timestampDigits: number;
  zonedTimestampDigits?: number;
  /** The base names of further types that are stored unchanged. */
  otherTypes: string[];
}

interface Catalog {
  catalog: string;
  properties: Map<string, string>;
}

const COMMON_TYPES = ['boolean', 'real', 'double', 'decimal', 'varbinary', 'date'];
const ICEBERG_TYPES: TypeSupport = {
  minIntegerBits: 32,
  timeDigits: 6,
  timestampDigits: 6,
  zonedTimestampDigits: 6,
  otherTypes: ['uuid'],
};
const DELTA_TYPES: TypeSupport = { minIntegerBits: 8, timestampDigits: 6, zonedTimestampDigits: 3, otherTypes: [] };
const HIVE_DIGITS: Record<string, number | undefined> = { MICROSECONDS: 6, NANOSECONDS: 9 };
/** PrestoDB has only this precision, and no syntax for it. */
const DEFAULT_DIGITS = 3;

export async function planNewTable(
  plan: LoadPlan,
  source: LoadSource,
  statements: JobStatements,
  catalog: Catalog,
): Promise<ColumnSpec[]> {
  const support = await fetchTypeSupport(statements, catalog);
  const isPrestoDb = await detectPrestoDb(statements);
  const widenColumn = ({ name, type }: ColumnSpec, origin: WideningContext['origin']): ColumnSpec => ({
    name,
    type: widenType(parseType(type), { support, isPrestoDb, origin }),
  });
  // The engine would round a timestamp to the precision of its connector.
  const declaredColumns = plan.create!.columns.map((column) => widenColumn(column, 'option'));
  const isFullyDeclared = plan.columns?.every((name) => findColumn(declaredColumns, name));
  const hasNoHeader = plan.csv?.header === false;
  const names = plan.columns ?? (hasNoHeader ? declaredColumns.map(({ name }) => name) : undefined);
  if (!names?.length && hasNoHeader)
    throw createOptionError('columns is required to create a table from a CSV file without a header', {
      option: 'columns',
    });
  const inferredColumns = isFullyDeclared ? [] : await source.inferColumns(names);
  const undeclaredColumns = inferredColumns
    .filter(({ name }) => !findColumn(declaredColumns, name))
    .map((column) => widenColumn(column, column.isDeclared ? 'schema' : 'values'));
  const sourceOrder = inferredColumns.map(({ name }) => findColumn([...declaredColumns, ...undeclaredColumns], name)!);
  let columns = undeclaredColumns.length ? [...new Set([...sourceOrder, ...declaredColumns])] : declaredColumns;
  if (plan.columns) columns = selectColumns('columns', plan.columns, columns);
  if (!columns.length)
    throw createOptionError('the source has no columns to create the table with', {
      option: 'create.columns',
      hint: 'set create.columns',
    });
  return columns;
}

/** The table properties identify the connector, whose name PrestoDB does not report. */
async function fetchTypeSupport(
  statements: JobStatements,
  { catalog, properties }: Catalog,
): Promise<TypeSupport | undefined> {
  const { rows } = await statements.runQuery(
    sql`SELECT property_name FROM system.metadata.table_properties WHERE catalog_name = ${catalog.toLowerCase()}`,
  );
  const names = new Set(rows.flat());
  if (names.has('partitioning')) return ICEBERG_TYPES;
  if (names.has('checkpoint_interval')) return DELTA_TYPES;
  if (!names.has('bucketed_by')) return undefined;
  const precision = properties.get(`${catalog.toLowerCase()}.timestamp_precision`)?.toUpperCase() ?? '';
  return { minIntegerBits: 8, timestampDigits: HIVE_DIGITS[precision] ?? DEFAULT_DIGITS, otherTypes: [] };
}

interface WideningContext {
  support?: TypeSupport;
  isPrestoDb: boolean;
  /** Where the type comes from. The precision in a schema is often more than the values have, as with pandas. */
  origin: 'option' | 'schema' | 'values';
}

function widenType(type: SqlType, context: WideningContext): string {
  const { kind, base } = type;
  const { support } = context;
  switch (kind.name) {
    case 'array':
      return `array(${widenType(kind.of, context)})`;
    case 'map':
      return `map(${kind.of.map((child) => widenType(child, context)).join(', ')})`;
    case 'row': {
      const formatField = ({ name, ty }: Field, index: number): string =>
        `${quoteText(name || `field${index}`, '"')} ${widenType(ty, context)}`;
      return `row(${kind.of.map(formatField).join(', ')})`;
    }
    case 'integer':
      return kind.of.bits < (support?.minIntegerBits ?? 0) ? 'integer' : type.text;
    case 'time':
      return widenTimeType('time', '', kind.of.digits, support ? support.timeDigits : kind.of.digits, context);
    case 'timestamp': {
      const { digits, zoned } = kind.of;
      const storedDigits = zoned ? support?.zonedTimestampDigits : support?.timestampDigits;
      return widenTimeType(
        'timestamp',
        zoned ? ' with time zone' : '',
        digits,
        support ? storedDigits : digits,
        context,
      );
    }
    case 'varchar':
      // The length of a literal or an expression would limit later loads.
      return context.origin === 'option' ? type.text : 'varchar';
    default: {
      if (context.origin === 'option') return type.text;
      const isStored = support ? [...COMMON_TYPES, ...support.otherTypes].includes(base) : base !== 'unknown';
      return isStored ? type.text : 'varchar';
    }
  }
}

/** If a value has more than `storedDigits`, the validator rejects it. */
function widenTimeType(
  base: string,
  zoneClause: string,
  digits: number,
  storedDigits: number | undefined,
  context: WideningContext,
): string {
  if (storedDigits === undefined) return 'varchar';
  const columnDigits = context.isPrestoDb ? DEFAULT_DIGITS : storedDigits;
  if (digits > columnDigits && context.origin === 'values') return 'varchar';
  return context.isPrestoDb ? base + zoneClause : `${base}(${columnDigits})${zoneClause}`;
}
