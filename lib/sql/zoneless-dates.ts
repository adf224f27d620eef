// Records which `Date` objects were read from a type with no zone, so that as parameters they get that type again.

export type ZonelessType = 'date' | 'timestamp';

/** Its subclass adds a private field to `target`. */
class PrivateFieldHost {
  constructor(target: object) {
    return target;
  }
}

/** A private field is invisible to `inspect` and to deep comparisons, and much faster than a WeakMap. */
class SourceTypeField extends PrivateFieldHost {
  readonly #type: ZonelessType;

  constructor(date: Date, type: ZonelessType) {
    super(date);
    this.#type = type;
  }

  static getType(date: Date): ZonelessType | undefined {
    return #type in date ? date.#type : undefined;
  }
}

export function createZonelessDate(milliseconds: number, type: ZonelessType): Date {
  const date = new Date(milliseconds);
  new SourceTypeField(date, type);
  return date;
}

export const getSourceType = SourceTypeField.getType;
