// Reads the files that the arguments name.
import { existsSync, globSync, readFileSync } from 'node:fs';
import { getErrorMessage, UsageError } from './errors.ts';

/** The shells of Windows do not expand patterns. As in other shells, a pattern without a match stays unchanged. */
export function expandPatterns(paths: string[]): string[] {
  return paths.flatMap((path) => {
    const matches = /[*?]/.test(path) && !existsSync(path) ? globSync(path).sort() : [];
    return matches.length ? matches : [path];
  });
}

export function readFlagFile(flag: string, path: string): Buffer {
  try {
    return readFileSync(path);
  } catch (error) {
    throw new UsageError(`${flag}: ${getErrorMessage(error)}`);
  }
}

/** Normalizes line endings, so that LF and CRLF files produce the same result. */
export function decodeText(content: Buffer | string, subject: string): string {
  try {
    const text = typeof content === 'string' ? content : new TextDecoder('utf-8', { fatal: true }).decode(content);
    return text.replace(/^\ufeff/, '').replaceAll('\r\n', '\n');
  } catch {
    throw new UsageError(`${subject} is not UTF-8 text; save it as UTF-8`);
  }
}
