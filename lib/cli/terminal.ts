// Formats and measures text for a terminal.

/** Control characters other than tab and line feed, and the bidirectional formatting characters. */
const UNSAFE_CHARACTER = /(?![\t\n])[\p{Cc}\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/gu;

export function escapeControlCharacters(text: string): string {
  return text.replace(UNSAFE_CHARACTER, (character) => {
    const code = character.charCodeAt(0);
    return code < 0x100 ? `\\x${code.toString(16).padStart(2, '0')}` : `\\u${code.toString(16).padStart(4, '0')}`;
  });
}

/**
 * Returns a function that measures display width. It is loaded lazily: it is slow to load, and piped output does not
 * need it.
 */
export function loadWidthFunction(): (text: string) => number {
  return require('string-width').default;
}

export function formatCount(count: number, noun: string): string {
  return `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
}
