// Shows a query's progress on one line of standard error, if that is a terminal.
import type * as api from 'presto-stream-client';
import { escapeControlCharacters } from './terminal.ts';

const REFRESH_MS = 200;
const CLEAR_LINE = '\r\x1b[K';

export class ProgressLine {
  readonly #startTimeMs = Date.now();
  #lastRenderMs = this.#startTimeMs;
  #isStopped = !process.stderr.isTTY;

  watchStatement(statement: api.Statement): void {
    statement.on('state', (_state, stats) => this.showStats(stats));
    statement.on('warning', ({ message }) => {
      this.#clearLine();
      console.error(escapeControlCharacters(`warning: ${message}`));
    });
  }

  showStats(stats: api.Stats, writtenRowCount?: number): void {
    if (this.#isStopped || Date.now() - this.#lastRenderMs < REFRESH_MS) return;
    this.#lastRenderMs = Date.now();
    const { state, completedSplits = 0, totalSplits, processedRows } = stats;
    const parts = [
      state,
      totalSplits && `${completedSplits}/${totalSplits} splits`,
      processedRows && `${processedRows.toLocaleString('en')} rows read`,
      writtenRowCount && `${writtenRowCount.toLocaleString('en')} written`,
      `${((this.#lastRenderMs - this.#startTimeMs) / 1000).toFixed(1)} s`,
    ];
    const line = escapeControlCharacters(parts.filter(Boolean).join(', '));
    process.stderr.write(CLEAR_LINE + line.slice(0, (process.stderr.columns || 80) - 1));
  }

  stop(): void {
    this.#clearLine();
    this.#isStopped = true;
  }

  #clearLine(): void {
    if (!this.#isStopped && this.#lastRenderMs > this.#startTimeMs) process.stderr.write(CLEAR_LINE);
  }
}
