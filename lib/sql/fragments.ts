// The subclasses of `Sql`. They only store text and values separately; render.ts joins them.
import type * as api from 'presto-stream-client';
import { quoteText } from './quote.ts';

export abstract class Sql implements api.Sql {
  get [Symbol.toStringTag](): 'Sql' {
    return 'Sql';
  }
}

/** SQL text `pieces`, with one of `values` between each pair. */
export class SqlTemplate extends Sql {
  readonly pieces: readonly string[];
  readonly values: readonly unknown[];
  /** The name of each value, if the placeholders have names. */
  readonly names?: readonly string[];
  readonly isEmpty: boolean;

  constructor(pieces: readonly string[], values: readonly unknown[], names?: readonly string[]) {
    super();
    this.pieces = pieces;
    this.values = values;
    this.names = names;
    this.isEmpty =
      pieces.every((piece) => !piece) && values.every((value) => value instanceof SqlTemplate && value.isEmpty);
  }
}

export class SqlList extends Sql {
  readonly values: readonly unknown[];

  constructor(values: readonly unknown[]) {
    super();
    this.values = values;
  }
}

/** SQL text that is already escaped. */
export class RenderedSql extends Sql {
  readonly text: string;

  constructor(text: string) {
    super();
    this.text = text;
  }
}

/** A quoted name. Unlike a value, it is shown in traces. */
export class SqlIdentifier extends RenderedSql {
  readonly parts: readonly string[];

  constructor(parts: readonly string[]) {
    super(parts.map((part) => quoteText(part, '"')).join('.'));
    this.parts = parts;
  }
}
