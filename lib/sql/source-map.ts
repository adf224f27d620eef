// Maps the SQL that is sent to the user's source text, in which each value is a `?`.
import type { PrestoError } from '../errors.ts';
import type { ParameterUsage } from './hints.ts';

type SqlLocation = NonNullable<PrestoError['location']>;

export class SourceMap {
  sentText = '';
  sourceText = '';
  readonly parameterUsage: ParameterUsage = { hasString: false, hasArrayAfterIn: false };
  /** The ranges in which the two texts differ, ordered by offset. */
  readonly #replacements: { sentStart: number; sentEnd: number; sourceStart: number; sourceEnd: number }[] = [];

  appendText(sentText: string, sourceText = sentText): void {
    const sentStart = this.sentText.length;
    const sourceStart = this.sourceText.length;
    this.sentText += sentText;
    this.sourceText += sourceText;
    if (sentText === sourceText) return;
    this.#replacements.push({
      sentStart,
      sentEnd: this.sentText.length,
      sourceStart,
      sourceEnd: this.sourceText.length,
    });
  }

  /** Converts the location and the message of an engine's error to the position in `sourceText`. */
  remapErrorLocation(error: PrestoError): void {
    const sentLocation = error.location;
    const offset = sentLocation && toOffset(this.sentText, sentLocation);
    const replacement =
      offset === undefined ? undefined : this.#replacements.findLast(({ sentStart }) => sentStart <= offset);
    if (!sentLocation || offset === undefined || !replacement) return;
    const sourceOffset =
      offset < replacement.sentEnd ? replacement.sourceStart : replacement.sourceEnd + offset - replacement.sentEnd;
    moveErrorLocation(error, toLocation(this.sourceText, sourceOffset));
  }
}

/** Changes the location of `error`, which has one, in its field and in its message. */
export function moveErrorLocation(error: PrestoError, location: SqlLocation): void {
  const formatPrefix = ({ lineNumber, columnNumber }: SqlLocation): string => `line ${lineNumber}:${columnNumber}:`;
  error.message = error.message.replace(formatPrefix(error.location!), formatPrefix(location));
  error.location = location;
}

// The engines end lines at line feeds, and count columns in code points.

function toOffset(text: string, { lineNumber, columnNumber }: SqlLocation): number | undefined {
  const lines = text.split('\n', lineNumber);
  if (!lines.length || lines.length < lineNumber) return undefined;
  const linePrefix = [...lines.pop()!].slice(0, columnNumber - 1).join('');
  return [...lines, linePrefix].join('\n').length;
}

function toLocation(text: string, offset: number): SqlLocation {
  const lines = text.slice(0, offset).split('\n');
  return { lineNumber: lines.length, columnNumber: [...lines.at(-1)!].length + 1 };
}
