// A lock file that lets only one export at a time publish files in a directory.
import * as fs from 'node:fs/promises';
import { join } from 'node:path';
import { clearInterval, setInterval } from 'node:timers';
import { getErrorCode } from '../errors.ts';
import { TIMEOUTS } from '../options/timeouts.ts';
import { sleep } from '../timers.ts';
import { recoverIfMissing } from './local-paths.ts';
import { emitLeftoverWarning } from './store.ts';

const LOCK_NAME = '.presto-stream-lock';
const POLL_INTERVAL_MS = 25;
const RENEW_INTERVAL_MS = 2000;

/** Locks the directory until the result is disposed. */
export function lockDirectory(directory: string, throwIfStopped: () => void): Promise<AsyncDisposable> {
  return acquireLock(join(directory, LOCK_NAME), throwIfStopped);
}

async function acquireLock(path: string, throwIfStopped: () => void): Promise<AsyncDisposable> {
  const ownerId = crypto.randomUUID();
  // Machines that share a disk may have clock skew, so a lock is abandoned if its mtime stops changing.
  let lastObserved = { modifiedMs: NaN, sinceMs: 0 };
  while (!(await tryCreateLockFile(path, ownerId))) {
    throwIfStopped();
    const modifiedMs = await readModifiedTime(path);
    if (modifiedMs !== lastObserved.modifiedMs) lastObserved = { modifiedMs, sinceMs: performance.now() };
    if (performance.now() - lastObserved.sinceMs > TIMEOUTS.abandonedLockMs)
      await removeAbandonedLock(path, modifiedMs, throwIfStopped);
    else await sleep(POLL_INTERVAL_MS);
  }
  const renewTimer = setInterval(
    () => fs.utimes(path, new Date(), new Date()).catch(() => {}),
    RENEW_INTERVAL_MS,
  ).unref();
  const releaseLock = async (): Promise<void> => {
    clearInterval(renewTimer);
    if ((await fs.readFile(path, 'utf8').catch(recoverIfMissing(''))) === ownerId) await fs.rm(path, { force: true });
  };
  return {
    [Symbol.asyncDispose]: () =>
      releaseLock().catch((cause: unknown) => emitLeftoverWarning(`failed to remove the lock file ${path}`, cause)),
  };
}

/** A second lock guards the removal. Without it, a slower export would remove the lock that a faster one has created. */
async function removeAbandonedLock(path: string, modifiedMs: number, throwIfStopped: () => void): Promise<void> {
  await using _takeoverLock = await acquireLock(`${path}-takeover`, throwIfStopped);
  if ((await readModifiedTime(path)) === modifiedMs) await fs.rm(path, { force: true });
}

/** Returns NaN if the file does not exist. */
async function readModifiedTime(path: string): Promise<number> {
  return (await fs.lstat(path).catch(recoverIfMissing(undefined)))?.mtimeMs ?? NaN;
}

async function tryCreateLockFile(path: string, ownerId: string): Promise<boolean> {
  try {
    await fs.writeFile(path, ownerId, { flag: 'wx' });
    return true;
  } catch (error) {
    if (getErrorCode(error) !== 'EEXIST') throw error;
    return false;
  }
}
