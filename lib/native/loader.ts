// Wraps the Rust code that parses, validates and encodes the rows of `load` and `insert`.
import { addAbortListener } from 'node:events';
import { getAddon } from './addon.ts';
import type { Bridge, NativeLoader } from './binding.js';
import { convertNativeException } from './errors.ts';
import { type ChunkEvent, Operation } from './operation.ts';
import type { InferenceSpec, InferredColumn, LoadEvent, LoadSpec, StepResult } from './types.ts';

export interface StepOutput extends StepResult {
  chunks: ChunkEvent[];
}

export class Loader implements Disposable {
  readonly #nativeLoader: NativeLoader;

  constructor(spec: LoadSpec) {
    try {
      this.#nativeLoader = new (getAddon().NativeLoader)(JSON.stringify(spec));
    } catch (error) {
      throw convertNativeException(error);
    }
  }

  /** Converts `input`, or the next part of the files. For any other source, no input is the end. */
  runStep(input: Buffer | undefined, signal: AbortSignal): Promise<StepOutput> {
    return runOperation<'converted'>((bridge, id) => bridge.runLoadStep(id, this.#nativeLoader, input), signal);
  }

  [Symbol.dispose](): void {
    this.#nativeLoader.close();
  }
}

export async function inferColumns(spec: InferenceSpec, signal: AbortSignal): Promise<InferredColumn[]> {
  const startNative = (bridge: Bridge, id: number): void => bridge.inferColumns(id, JSON.stringify(spec));
  return (await runOperation<'inferred'>(startNative, signal)).columns;
}

/** Settles only when Rust has finished, so that the caller may then remove the files. */
async function runOperation<Type extends LoadEvent['type']>(
  startNative: (bridge: Bridge, id: number) => void,
  signal: AbortSignal,
): Promise<Extract<LoadEvent, { type: Type }> & { chunks: ChunkEvent[] }> {
  signal.throwIfAborted();
  const chunks: ChunkEvent[] = [];
  const closed = Promise.withResolvers<void>();
  let result: LoadEvent | undefined;
  let failure: Error | undefined;
  const operation = new Operation(startNative, 'native', undefined, (event) => {
    if (event.type === 'chunk') chunks.push(event);
    else if (event.type === 'converted' || event.type === 'inferred') result = event;
    else if (event.type === 'failed') failure = event.error;
    else if (event.type === 'closed') closed.resolve();
  });
  using _listener = addAbortListener(signal, () => operation.stop());
  await closed.promise;
  signal.throwIfAborted();
  if (failure) throw failure;
  return { ...(result as Extract<LoadEvent, { type: Type }>), chunks };
}
