// A Readable of UTF-8 strings that skips decoding and re-encoding when it is piped to a byte sink.
import { WriteStream } from 'node:fs';
import { Readable, type ReadableOptions, Writable } from 'node:stream';
import { moveToBuffer, type Payload, ScratchBuffer } from '../native/payload.ts';

interface PipeDestination extends NodeJS.WritableStream {
  _writableState?: { objectMode?: unknown; decodeStrings?: unknown; defaultEncoding?: unknown };
}

let sharedScratchBuffer: WeakRef<ScratchBuffer> | undefined;

/** `push` decodes a chunk synchronously, so all streams can use one buffer. It is collected with the last of them. */
function getSharedScratchBuffer(): ScratchBuffer {
  const scratchBuffer = sharedScratchBuffer?.deref() ?? new ScratchBuffer();
  sharedScratchBuffer = new WeakRef(scratchBuffer);
  return scratchBuffer;
}

/**
 * Returns true if `sink` encodes every string as UTF-8 before any other code receives it. This reads Node's internal
 * state, and returns false if that has an unexpected shape.
 */
function isByteOnlySink(sink: PipeDestination): boolean {
  const { objectMode, decodeStrings, defaultEncoding } = sink._writableState ?? {};
  const encodesStrings = decodeStrings === true && objectMode === false && /^utf-?8$/.test(String(defaultEncoding));
  return encodesStrings && sink.write === Writable.prototype.write;
}

/** Accepts bytes, and starts decoding them as soon as any consumer other than a byte-only sink could receive them. */
export abstract class TextStream extends Readable {
  #mode: 'bytes' | 'undecoded' | 'decoded';
  /** The latest `pipe`, and the `data` listener that it added. */
  #lastPipe?: { sink: PipeDestination; listener: unknown };
  #scratchBuffer?: ScratchBuffer;

  constructor(options: ReadableOptions, emitsText: boolean) {
    super(options);
    this.#mode = emitsText ? 'undecoded' : 'bytes';
    if (!emitsText) return;
    const getReadableEncoding = (): unknown => Reflect.get(Readable.prototype, 'readableEncoding', this) ?? 'utf8';
    Object.defineProperty(this, 'readableEncoding', { get: getReadableEncoding });
  }

  override pipe<T extends NodeJS.WritableStream>(sink: T, options?: { end?: boolean }): T {
    const previousListeners = this.listeners('data');
    super.pipe(sink, options);
    this.#lastPipe = {
      sink,
      listener: this.listeners('data').findLast((listener) => !previousListeners.includes(listener)),
    };
    return sink;
  }

  override read(size?: number): ReturnType<Readable['read']> {
    this.#resolveEncoding();
    return super.read(size);
  }

  override setEncoding(encoding: BufferEncoding): this {
    super.setEncoding(encoding);
    this.#mode = 'decoded';
    return this;
  }

  /** The destination of the latest `pipe`, while that is connected. */
  protected get pipedSink(): object | undefined {
    return this.listeners('data').some((listener) => listener === this.#lastPipe?.listener)
      ? this.#lastPipe?.sink
      : undefined;
  }

  /** Emits Buffers from now on, unless a consumer has received strings or has a `data` listener. */
  protected disableDecoding(): void {
    if (this.#mode === 'undecoded' && !this.listenerCount('data')) this.#mode = 'bytes';
  }

  /**
   * Returns the Buffer for a chunk, which must be pushed immediately. The Buffer is reused only if `push` decodes it.
   */
  protected getChunkBuffer(payload: Payload): Buffer {
    this.#resolveEncoding();
    if (this.#mode === 'decoded') {
      this.#scratchBuffer ??= getSharedScratchBuffer();
      return this.#scratchBuffer.loadPayload(payload);
    }
    // Any other consumer may transfer the Buffer, which Node forbids for the addon's memory.
    const isOnlyPipedToFile = this.#mode === 'undecoded' && this.#lastPipe?.sink instanceof WriteStream;
    return isOnlyPipedToFile ? payload.takeBuffer() : moveToBuffer(payload);
  }

  #resolveEncoding(): void {
    if (this.#mode !== 'undecoded') return;
    const [listener, ...otherListeners] = this.listeners('data');
    const isOnlyPiped =
      listener && listener === this.#lastPipe?.listener && !otherListeners.length && !this.listenerCount('readable');
    if (!isOnlyPiped || !isByteOnlySink(this.#lastPipe!.sink)) this.setEncoding('utf8');
  }
}
