// Builds the SQL that turns one JSON literal into rows. Planning time grows with the number of literals.
import type * as api from 'presto-stream-client';
import type { ChunkEvent } from '../native/operation.ts';
import { moveToBuffer } from '../native/payload.ts';
import { RenderedSql } from '../sql/fragments.ts';
import { sql } from '../sql/template.ts';

/** Returns the rows of `chunk`, each as JSON that is escaped for an SQL literal. */
export function splitLiteralRows(chunk: ChunkEvent): string[] {
  return moveToBuffer(chunk.payload).toString().split('\n').slice(0, -1);
}

export function renderLiteral(rows: string[]): api.Sql {
  return new RenderedSql(`'[${rows.join()}]'`);
}

/** Returns a relation with one literal in its column `j`. */
export function renderInlineBatch(rows: string[]): api.Sql {
  // Unnesting the literal from an array prevents parsing it during planning, which costs PrestoDB a third more.
  return sql`UNNEST(ARRAY[${renderLiteral(rows)}]) batch (j)`;
}

/** Returns a relation with the cells of each row in its column `r`. `batches` has literals in its column `j`. */
export function renderLiteralRows(batches: api.Sql): api.Sql {
  return sql`${batches} CROSS JOIN UNNEST(CAST(json_parse(j) AS array(array(varchar)))) inserted (r)`;
}
