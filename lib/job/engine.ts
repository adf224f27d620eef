// Identifies the engine by its SQL. The header dialect does not: PrestoSQL and some gateways use PrestoDB's headers.
import type { JobStatements } from './statements.ts';

/** Only PrestoDB's timestamp type has no precision. */
export async function detectPrestoDb(statements: JobStatements): Promise<boolean> {
  const { rows } = await statements.runQuery('SELECT typeof(localtimestamp)');
  return rows[0][0] === 'timestamp';
}
