// Checks that a second INSERT would keep the rows of the first. Hive can be set to replace them.
import { createPrestoError } from '../errors.ts';
import type { JobStatements } from '../job/statements.ts';

/** Returns the name of the session property, which only a Hive catalog has. */
export function formatInsertBehaviorProperty(catalog: string): string {
  return `${catalog.toLowerCase()}.insert_existing_partitions_behavior`;
}

/** Returns the effective value of each property, whether it comes from the statement, the session or the catalog. */
export async function fetchSessionProperties(statements: JobStatements): Promise<Map<string, string>> {
  const { rows } = await statements.runQuery('SHOW SESSION');
  return new Map(rows.map(([name, value]) => [name, value]));
}

export async function assertInsertsAppend(
  statements: JobStatements,
  catalog: string,
  isPartitioned: boolean,
): Promise<void> {
  const name = formatInsertBehaviorProperty(catalog);
  const behavior = (await fetchSessionProperties(statements)).get(name)?.toUpperCase();
  if (behavior !== 'OVERWRITE' && !(behavior === 'ERROR' && isPartitioned)) return;
  const effect =
    behavior === 'OVERWRITE' ? 'replace the rows of earlier ones' : 'fail on the partitions of earlier ones';
  throw createPrestoError(
    'MULTIPLE_INSERTS_UNSAFE',
    `the rows need more than one INSERT, and later ones would ${effect}, since ${name} is ${behavior}`,
    { hint: 'use load, which writes them in one statement, or set the property to APPEND' },
  );
}
