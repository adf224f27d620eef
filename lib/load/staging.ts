// The interface of the two ways to stage rows.
import type * as api from 'presto-stream-client';
import type { ChunkEvent } from '../native/operation.ts';
import type { StagedColumn } from '../native/types.ts';

export interface Staging {
  /** The field of a `StagedColumn` that converts its value from the relation that `finish` returns. */
  readonly conversionField: 'literalConversion' | 'fileConversion';
  prepare(columns: StagedColumn[]): Promise<void>;
  writeChunk(chunk: ChunkEvent): Promise<void>;
  /** Returns the relation that has all staged rows. */
  finish(): Promise<api.Sql>;
  /** Never rejects. */
  remove(): Promise<void>;
}
