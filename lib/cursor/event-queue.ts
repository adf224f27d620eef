// Queues events for a statement's reader, and bounds the queue with credit-based flow control.
import type { Stats, Warning } from 'presto-stream-client';
import type { ChunkEvent, OperationEvent } from '../native/operation.ts';
import type { QueryProgress } from '../native/types.ts';
import { yieldToEventLoop } from '../timers.ts';

/** The maximum number of chunks that are in flight or unread. */
const CREDIT_WINDOW = 4;
/** At this queue length, a progress event replaces the previous one if both have the same state. */
const COALESCE_THRESHOLD = 16;
/** At this queue length, a progress event replaces the previous one regardless of state. */
const FORCED_COALESCE_THRESHOLD = 64;

/** `warnings` contains only those that no earlier event had. */
export type ProgressEvent = { type: 'progress'; state: string | null; stats: Stats | null; warnings: Warning[] };
export type ColumnsEvent = Extract<OperationEvent, { type: 'columns' }>;
export type ResultEvent = ProgressEvent | ColumnsEvent | ChunkEvent | { type: 'restarted' };

export class EventQueue {
  /** The total number of rows received. */
  rowCount = 0;
  readonly #events: ResultEvent[] = [];
  readonly #seenWarnings = new Set<string>();
  readonly #grantCredit: (chunkCount: number) => void;
  #isDiscarding = false;
  #pendingCredit = 0;

  constructor(grantCredit: (chunkCount: number) => void) {
    this.#grantCredit = grantCredit;
  }

  /** Whether Rust can send no more chunks until one is read. */
  get isOutOfCredit(): boolean {
    return this.#events.filter((event) => event.type === 'chunk').length >= CREDIT_WINDOW;
  }

  /** Grants the initial credit, which also starts the query. */
  grantInitialCredit(): void {
    this.#grantCredit(CREDIT_WINDOW);
  }

  push(event: ResultEvent): void {
    if (event.type === 'chunk') this.rowCount += event.rowCount;
    if (!this.#isDiscarding) this.#events.push(event);
    // Free the payload explicitly, because the garbage collector does not know its native size.
    else if (event.type === 'chunk') event.payload.discard();
  }

  pushProgress({ state, stats, warnings: reportedWarnings }: QueryProgress): void {
    // Trino repeats all warnings on every page.
    const warnings: Warning[] = [];
    for (const warning of reportedWarnings ?? []) {
      const key = JSON.stringify(warning);
      if (this.#seenWarnings.has(key)) continue;
      this.#seenWarnings.add(key);
      warnings.push(warning);
    }
    const lastEvent = this.#events.at(-1);
    if (
      lastEvent?.type === 'progress' &&
      this.#events.length >= (lastEvent.state === state ? COALESCE_THRESHOLD : FORCED_COALESCE_THRESHOLD)
    ) {
      this.#events.pop();
      warnings.unshift(...lastEvent.warnings);
    }
    this.push({ type: 'progress', state, stats, warnings });
  }

  /** Returns a chunk's credit on the next event loop iteration, so that a fast server cannot starve the loop. */
  shift(): ResultEvent | undefined {
    const event = this.#events.shift();
    if (event?.type !== 'chunk') return event;
    this.#pendingCredit++;
    if (this.#pendingCredit === 1) {
      void yieldToEventLoop().then(() => {
        this.#grantCredit(this.#pendingCredit);
        this.#pendingCredit = 0;
      });
    }
    return event;
  }

  /** Discards the queued events and all future ones. */
  discardEvents(): void {
    this.#isDiscarding = true;
    for (const event of this.#events.splice(0)) if (event.type === 'chunk') event.payload.discard();
  }
}
