// A source of JavaScript rows.
import { RowReader } from '../insert/row-reader.ts';
import type { Source } from '../insert/source-iterator.ts';
import { inferColumns } from '../native/loader.ts';
import type { ColumnSpec, FileSpec, InferredColumn, LoadSpec } from '../native/types.ts';
import type { LoadPlan } from './options.ts';
import type { LoadSource } from './source.ts';
import { Spool } from './spool.ts';

/** The number of characters to serialize before yielding to the event loop. */
const GROUP_LENGTH = 131_072;

export class RowSource implements LoadSource {
  readonly hasKeyedRows = true;
  readonly #reader: RowReader;
  readonly #plan: LoadPlan;
  readonly #signal: AbortSignal;
  readonly #spool = new Spool();
  /** The first group is read early, because a statement has no columns before it. */
  #firstGroup?: Promise<Buffer | undefined>;
  /** The file that has all rows, if they had to be read to infer their types. */
  #spooledFile?: FileSpec;

  constructor(rows: Source, plan: LoadPlan, signal: AbortSignal) {
    this.#reader = new RowReader(rows, GROUP_LENGTH);
    this.#plan = plan;
    this.#signal = signal;
  }

  async inferColumns(names: string[] | undefined): Promise<InferredColumn[]> {
    const declaredNames = this.#plan.create!.columns.map(({ name }) => name);
    const namedColumns = (names ?? []).map((name) => ({ name, type: 'varchar' }));
    await this.#readFirstGroup([...namedColumns, ...this.#plan.create!.columns]);
    const resultColumns = this.#reader.result?.columns;
    if (resultColumns) return resultColumns.map(({ name, type }) => ({ name, type, isDeclared: true }));
    const path = await this.#spool.writeFile(() => this.#readAllGroups(), this.#signal);
    this.#spooledFile = { path, name: undefined, format: { format: 'rows' }, partitionValues: [] };
    return inferColumns({ files: [this.#spooledFile], names, declaredNames }, this.#signal);
  }

  async open(columns: ColumnSpec[]): Promise<Pick<LoadSpec, 'source' | 'json'>> {
    if (this.#spooledFile) return { source: { type: 'files', files: [this.#spooledFile] }, json: this.#plan.json };
    await this.#readFirstGroup(columns);
    return this.#reader.describeSource(this.#plan.json);
  }

  readInput(): Promise<Buffer | undefined> {
    const group = this.#firstGroup ?? this.#reader.readGroup(this.#signal);
    this.#firstGroup = undefined;
    return group;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#reader.close();
    await this.#spool[Symbol.asyncDispose]();
  }

  async #readFirstGroup(columns: ColumnSpec[]): Promise<void> {
    this.#reader.setColumns(columns);
    this.#firstGroup ??= this.#reader.readGroup(this.#signal);
    await this.#firstGroup;
  }

  async *#readAllGroups(): AsyncGenerator<Buffer> {
    for (let group = await this.readInput(); group; group = await this.readInput()) yield group;
  }
}
