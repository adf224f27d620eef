// Quotes text as an SQL string literal or identifier.
import { validateWellFormed } from '../validation.ts';

export function quoteText(text: string, quoteCharacter: '"' | "'" = "'"): string {
  return (
    quoteCharacter +
    validateWellFormed('a value', text).replaceAll(quoteCharacter, quoteCharacter + quoteCharacter) +
    quoteCharacter
  );
}
