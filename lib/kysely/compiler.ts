// Compiles Kysely's operation nodes to the SQL of Trino and PrestoDB.
import * as kysely from 'kysely';
import { assertSupportedClauses, assertSupportedOperator, createUnsupportedError } from './unsupported.ts';

/** The metadata for validating a query and binding its parameters. */
interface QueryMetadata {
  /** The qualifiers that have no catalog. */
  schemaNames: Set<string>;
  /** The parts of the name of the table into which VALUES are inserted. */
  insertTable?: string[];
  /** The column of each parameter that is an item of those VALUES, keyed by the parameter's index. */
  insertColumns: Map<number, string>;
}

export const metadataByQuery = new WeakMap<kysely.CompiledQuery, QueryMetadata>();

export class PrestoQueryCompiler extends kysely.DefaultQueryCompiler {
  #metadata!: QueryMetadata;

  override compileQuery(node: kysely.RootOperationNode, queryId: kysely.QueryId): kysely.CompiledQuery {
    this.#metadata = { schemaNames: new Set(), insertColumns: new Map() };
    const compiledQuery = super.compileQuery(node, queryId);
    metadataByQuery.set(compiledQuery, this.#metadata);
    return compiledQuery;
  }

  protected override getCurrentParameterPlaceholder(): string {
    return '?';
  }

  protected override visitSelectQuery(node: kysely.SelectQueryNode): void {
    assertSupportedClauses(node);
    // The base class writes `limit` first, and the engines need OFFSET first.
    super.visitSelectQuery({ ...node, limit: node.offset as never, offset: node.limit as never });
  }

  protected override visitSelectModifier(node: kysely.SelectModifierNode): void {
    if (node.modifier && node.modifier !== 'Distinct') throw createUnsupportedError('row locks, such as FOR UPDATE');
    super.visitSelectModifier(node);
  }

  protected override visitInsertQuery(node: kysely.InsertQueryNode): void {
    // The engines accept WITH only as a part of the inserted query.
    if (node.with && node.values && kysely.SelectQueryNode.is(node.values) && !node.values.with) {
      const values: kysely.SelectQueryNode = { ...node.values, with: node.with };
      return this.visitInsertQuery({ ...node, with: undefined, values });
    }
    assertSupportedClauses(node);
    super.visitInsertQuery(node);
  }

  protected override visitUpdateQuery(node: kysely.UpdateQueryNode): void {
    assertSupportedClauses(node);
    if (node.table && kysely.AliasNode.is(node.table)) throw createUnsupportedError('table alias in UPDATE');
    super.visitUpdateQuery(node);
  }

  protected override visitDeleteQuery(node: kysely.DeleteQueryNode): void {
    assertSupportedClauses(node);
    if (node.from.froms.some(kysely.AliasNode.is)) throw createUnsupportedError('table alias in DELETE');
    super.visitDeleteQuery(node);
  }

  protected override visitMergeQuery(node: kysely.MergeQueryNode): void {
    assertSupportedClauses(node);
    super.visitMergeQuery(node);
  }

  protected override visitValues(node: kysely.ValuesNode): void {
    const insert = this.parentNode;
    if (!insert || !kysely.InsertQueryNode.is(insert) || !insert.into) return super.visitValues(node);
    this.#metadata.insertTable = getNameParts(insert.into.table);
    this.append('values ');
    for (const [rowIndex, row] of node.values.entries()) {
      // Without ROW, a single value of a row type would be read as the whole row.
      this.append(rowIndex ? ', row(' : 'row(');
      const items = kysely.PrimitiveValueListNode.is(row) ? row.values.map(kysely.ValueNode.create) : row.values;
      for (const [columnIndex, item] of items.entries()) {
        if (columnIndex) this.append(', ');
        if (kysely.ValueNode.is(item) && !item.immediate)
          this.#metadata.insertColumns.set(this.numParameters, insert.columns![columnIndex].column.name);
        this.visitNode(item);
      }
      this.append(')');
    }
  }

  protected override visitDefaultInsertValue(): void {
    throw createUnsupportedError('DEFAULT in VALUES; give all rows the same keys, with null for a missing value');
  }

  protected override visitOperator(node: kysely.OperatorNode): void {
    assertSupportedOperator(node.operator);
    super.visitOperator(node);
  }

  /** Kysely reads every array operand as a list. Except after IN, it is an array value. */
  protected override visitPrimitiveValueList(node: kysely.PrimitiveValueListNode): void {
    const parent = this.parentNode;
    if (!parent || !kysely.BinaryOperationNode.is(parent) || !kysely.OperatorNode.is(parent.operator))
      return super.visitPrimitiveValueList(node);
    if (!['in', 'not in'].includes(parent.operator.operator)) this.appendValue(node.values);
    else if (node.values.length) super.visitPrimitiveValueList(node);
    else this.append('(select null where false)');
  }

  protected override visitSchemableIdentifier(node: kysely.SchemableIdentifierNode): void {
    const parts = getNameParts(node);
    if (parts.length === 2) this.#metadata.schemaNames.add(parts[0].toLowerCase());
    this.compileList(parts.map(kysely.IdentifierNode.create), '.');
  }
}

/** `withSchema('hive.shop')` is the only way to give Kysely a catalog. */
function getNameParts({ schema, identifier }: kysely.SchemableIdentifierNode): string[] {
  return [...(schema?.name.split('.') ?? []), identifier.name];
}
