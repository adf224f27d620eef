// The interface of the sources of a load.
import type { ColumnSpec, InferredColumn, LoadSpec } from '../native/types.ts';

export interface LoadSource extends AsyncDisposable {
  /** Returns the columns of a new table. `names` are those of the values in an array row, if known. */
  inferColumns(names: string[] | undefined): Promise<InferredColumn[]>;
  /** Prepares to read rows for `columns`, and returns the source's part of the validator's options. */
  open(columns: ColumnSpec[]): Promise<Pick<LoadSpec, 'source' | 'json'>>;
  /** Returns the input of the next step. Files have none, because Rust reads them. */
  readInput(): Promise<Buffer | undefined>;
  /** Whether each row has its own keys, so that a missing key is NULL. */
  readonly hasKeyedRows: boolean;
}
