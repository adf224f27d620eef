// Resolves local paths through symbolic links.
import * as fs from 'node:fs/promises';
import { basename, dirname, isAbsolute, join, sep } from 'node:path';
import { createOptionError } from '../errors.ts';

const MAX_LINKS = 40;
/**
 * The entries of these directories are open file descriptors, such as a log file that standard output is redirected to.
 */
const DESCRIPTOR_DIRECTORY = /^\/(dev|proc\/.*)\/fd$/;

export function recoverIfMissing<T>(fallback: T): (error: NodeJS.ErrnoException) => T {
  return (error) => {
    if (error.code !== 'ENOENT') throw error;
    return fallback;
  };
}

/** Does not normalize `..`, because after a symbolic link only the operating system resolves it correctly. */
export function resolvePath(directory: string, path: string): string {
  return isAbsolute(path) ? path : directory + sep + path;
}

/** Returns the real path of `directory`, even if its last components do not exist yet. */
export async function resolveRealDirectory(directory: string): Promise<string> {
  const realPath = await fs.realpath(directory).catch(recoverIfMissing(undefined));
  return (
    realPath ??
    (dirname(directory) === directory
      ? directory
      : join(await resolveRealDirectory(dirname(directory)), basename(directory)))
  );
}

/** Resolves the parent directory of `path`, but not its last component, which may be a symbolic link. */
export async function resolveRealEntry(path: string): Promise<string> {
  return join(await resolveRealDirectory(dirname(path)), basename(path));
}

/** Follows symbolic links to a file that need not exist. `displayName` is used in the error message. */
export async function resolveRealFile(path: string, displayName: string): Promise<string> {
  for (let linkCount = 0; linkCount < MAX_LINKS; linkCount++) {
    path = await resolveRealEntry(path);
    if (DESCRIPTOR_DIRECTORY.test(dirname(path))) break;
    if (!(await fs.lstat(path).catch(recoverIfMissing(undefined)))?.isSymbolicLink()) return path;
    path = resolvePath(dirname(path), await fs.readlink(path));
  }
  throw createNotRegularFileError(displayName);
}

/** A device or a pipe is rejected, because renaming onto it would replace it. */
export function createNotRegularFileError(displayName: string): Error {
  return createOptionError(`${displayName} is not a regular file`, {
    option: 'to',
    hint: 'to write to it, use a pipe or set to: { name, open }',
  });
}
