// The bytes of a chunk, which stay in Rust's memory until they are moved into a Buffer.
import type { Payload } from './binding.js';

export type { Payload };

/** Moves `payload` into a new Buffer, which the caller may retain. Unlike that of `takeBuffer`, it is transferable. */
export function moveToBuffer(payload: Payload): Buffer {
  const buffer = Buffer.allocUnsafeSlow(payload.length);
  payload.moveTo(buffer);
  return buffer;
}

/** Wraps a Buffer created in JavaScript as a `Payload`. */
export function createPayload(bytes: Buffer): Payload {
  return { length: bytes.length, moveTo: (target) => bytes.copy(target), takeBuffer: () => bytes, discard: () => {} };
}

/** A buffer that is reused for consecutive chunks. */
export class ScratchBuffer {
  #buffer?: Buffer;

  /** Returns the bytes of `payload`, which are valid until the next call. */
  loadPayload(payload: Payload): Buffer {
    const { length } = payload;
    // Allocate 25% extra, because the next chunk may be slightly larger.
    if (!this.#buffer || this.#buffer.length < length) this.#buffer = Buffer.alloc(length + (length >>> 2));
    payload.moveTo(this.#buffer);
    return this.#buffer.subarray(0, length);
  }
}
