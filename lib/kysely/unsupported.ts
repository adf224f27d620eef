// Rejects the parts of Kysely that the engines lack, with a clearer error than their syntax error.
import type { OperationNode } from 'kysely';
import { PrestoError } from 'presto-stream-client';

const SUPPORTED_OPERATORS = new Set([
  ...['=', '!=', '<>', '<', '<=', '>', '>=', 'is', 'is not', 'is distinct from', 'is not distinct from'],
  ...['in', 'not in', 'like', 'not like', 'between', 'exists', 'not exists', 'not'],
  ...['+', '-', '*', '/', '%', '||'],
]);

/** For each kind of node, the SQL of its unsupported properties. */
const UNSUPPORTED_CLAUSES: Partial<Record<OperationNode['kind'], Record<string, string>>> = {
  SelectQueryNode: { distinctOn: 'DISTINCT ON', top: 'TOP' },
  InsertQueryNode: {
    returning: 'RETURNING',
    output: 'OUTPUT',
    onConflict: 'ON CONFLICT; use mergeInto()',
    onDuplicateKey: 'ON DUPLICATE KEY; use mergeInto()',
    replace: 'REPLACE INTO; use mergeInto()',
    orAction: 'INSERT IGNORE or INSERT OR; use mergeInto()',
    defaultValues: 'DEFAULT VALUES',
    with: 'WITH before INSERT … VALUES',
  },
  UpdateQueryNode: {
    returning: 'RETURNING',
    output: 'OUTPUT',
    from: 'FROM in UPDATE; use mergeInto()',
    limit: 'LIMIT in UPDATE',
    with: 'WITH before UPDATE; use a subquery',
  },
  DeleteQueryNode: {
    returning: 'RETURNING',
    output: 'OUTPUT',
    using: 'USING in DELETE; use a subquery',
    limit: 'LIMIT in DELETE',
    with: 'WITH before DELETE; use a subquery',
  },
  MergeQueryNode: { returning: 'RETURNING', output: 'OUTPUT', with: 'WITH before MERGE; use a subquery' },
};

export function createUnsupportedError(feature: string): Error {
  return new PrestoError(`Trino and PrestoDB have no ${feature}`, { code: 'NOT_SUPPORTED' });
}

export function assertSupportedClauses(node: OperationNode): void {
  for (const [property, clause] of Object.entries(UNSUPPORTED_CLAUSES[node.kind] ?? {}))
    if (Reflect.get(node, property)) throw createUnsupportedError(clause);
}

export function assertSupportedOperator(operator: string): void {
  if (operator.endsWith('ilike')) throw createUnsupportedError('ILIKE; use LIKE with lower() on both sides');
  if (!SUPPORTED_OPERATORS.has(operator)) throw createUnsupportedError(`operator ${operator}`);
}
