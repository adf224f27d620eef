// A store for a local directory. Files are staged in a hidden subdirectory, then hard-linked or renamed.
import type { Stats } from 'node:fs';
import * as fs from 'node:fs/promises';
import { dirname, isAbsolute, join, sep } from 'node:path';
import type { Writable } from 'node:stream';
import { getErrorCode } from '../errors.ts';
import { lockDirectory } from './local-lock.ts';
import {
  recoverIfMissing,
  createNotRegularFileError,
  resolveRealEntry,
  resolveRealFile,
  resolveRealDirectory,
  resolvePath,
} from './local-paths.ts';
import { type Backup, forEachFile, createStagingName, type Store } from './store.ts';

const BUFFERED_BYTES = 1024 * 1024;
/** The error codes of `link` on a file system without hard links. */
const HARD_LINK_UNSUPPORTED_CODES = ['EPERM', 'ENOTSUP', 'ENOSYS', 'EISDIR'];

export class LocalStore implements Store {
  /** The directory as the user specified it. */
  readonly #directory: string;
  readonly #isNumbered: boolean;
  readonly #stagingName = createStagingName();
  readonly #stagingDirectories = new Set<string>();
  readonly #createdDirectories: string[] = [];
  readonly #stagedFiles = new Map<string, { path: string; finalPath: string }>();
  readonly #publishedPaths = new Set<string>();
  /** Always absolute. `resolveLocation` also resolves its symbolic links. */
  #root: string;
  /** The real path of the file, if the pattern has no `{}`. */
  #singleFilePath?: string;

  constructor(directory: string, isNumbered: boolean) {
    this.#directory = directory;
    this.#isNumbered = isNumbered;
    this.#root = isAbsolute(directory) ? directory : resolvePath(process.cwd(), directory);
  }

  getLocation(name: string): string {
    return this.#directory + name;
  }

  /**
   * A single file is written to the target of its symbolic link, as in a shell. A numbered file replaces the link
   * itself.
   */
  async resolveLocation(pattern: string): Promise<string> {
    if (!this.#isNumbered)
      this.#singleFilePath = await resolveRealFile(resolvePath(this.#root, pattern), this.getLocation(pattern));
    this.#root = this.#singleFilePath ? dirname(this.#singleFilePath) : await resolveRealDirectory(this.#root);
    const path = await this.#getFinalPath(pattern);
    await this.#statExistingFile(path, pattern);
    return path.replaceAll(sep, '/');
  }

  async listFiles(prefix: string, depth: number, directory = ''): Promise<string[]> {
    if (this.#singleFilePath) return (await this.#statExistingFile(this.#singleFilePath, prefix)) ? [prefix] : [];
    const entries = await fs.readdir(join(this.#root, directory), { withFileTypes: true }).catch((error: unknown) => {
      // A symbolic link may be dangling, or point to a file.
      if (getErrorCode(error) !== 'ENOENT' && !(directory && getErrorCode(error) === 'ENOTDIR')) throw error;
      return [];
    });
    const names: string[][] = [];
    for (const entry of entries.filter(({ name }) => name.startsWith(prefix))) {
      const isLink = entry.isSymbolicLink();
      if (!depth && (isLink || entry.isFile())) names.push([directory + entry.name]);
      if (depth && (isLink || entry.isDirectory()) && entry.name.includes('=')) {
        names.push(await this.listFiles('', depth - 1, `${directory}${entry.name}/`));
      }
    }
    return names.flat();
  }

  async stageFile(name: string): Promise<Writable> {
    const finalPath = await this.#getFinalPath(name);
    const existing = await this.#statExistingFile(finalPath, name);
    // A partition directory that is a symbolic link may be on another file system.
    const stagingDirectory = join(
      finalPath === join(this.#root, name) ? this.#root : dirname(finalPath),
      this.#stagingName,
    );
    if (!this.#stagingDirectories.has(stagingDirectory)) await this.#createDirectory(stagingDirectory);
    this.#stagingDirectories.add(stagingDirectory);
    const path = join(stagingDirectory, String(this.#stagedFiles.size));
    this.#stagedFiles.set(name, { path, finalPath });
    // Node's permission model disables fsync, so each write is synchronized instead.
    const canSync = !process.permission;
    const { O_WRONLY, O_CREAT, O_EXCL, O_DSYNC } = fs.constants;
    const file = await fs.open(path, O_WRONLY | O_CREAT | O_EXCL | (canSync ? 0 : O_DSYNC), existing?.mode);
    if (existing) {
      // Restore the owner, and the mode that the umask has restricted. Not every user or file system permits this.
      await file
        .chown(existing.uid, existing.gid)
        .catch(() => file.chown(-1, existing.gid))
        .catch(() => {});
      await file.chmod(existing.mode & 0o777).catch(() => {});
    }
    return file.createWriteStream({ highWaterMark: BUFFERED_BYTES, flush: canSync });
  }

  async acquireLock(throwIfStopped: () => void): Promise<AsyncDisposable> {
    await this.#createDirectory(this.#root);
    return lockDirectory(this.#root, throwIfStopped);
  }

  async backUpFile(name: string): Promise<Backup> {
    const { path, finalPath } = this.#stagedFiles.get(name)!;
    const existing = await fs.lstat(finalPath).catch(recoverIfMissing(undefined));
    if (!existing) return 'absent';
    const location = `${path}.older`;
    if (existing.isSymbolicLink()) await fs.symlink(await fs.readlink(finalPath), location);
    else await fs.link(finalPath, location).catch(() => fs.cp(finalPath, location, { preserveTimestamps: true }));
    return { location, restore: () => fs.rename(location, finalPath) };
  }

  async publishFile(name: string, mayReplace: boolean): Promise<boolean> {
    const { path, finalPath } = this.#stagedFiles.get(name)!;
    await this.#createDirectory(dirname(finalPath));
    if (mayReplace) await fs.rename(path, finalPath);
    else if (!(await moveIfAbsent(path, finalPath))) return false;
    this.#publishedPaths.add(finalPath);
    return true;
  }

  async unpublishFile(name: string): Promise<void> {
    const { finalPath } = this.#stagedFiles.get(name)!;
    if (this.#publishedPaths.delete(finalPath)) await fs.rm(finalPath);
  }

  async syncDirectories(): Promise<void> {
    const syncDirectory = async (directory: string): Promise<void> => {
      const handle = await fs.open(directory);
      await handle.sync().finally(() => handle.close());
    };
    // Windows and some network file systems cannot fsync a directory.
    await forEachFile(new Set([...this.#publishedPaths].map(dirname)), (directory) =>
      syncDirectory(directory).catch(() => {}),
    );
  }

  async removeFile(name: string): Promise<void> {
    const path = await this.#getFinalPath(name);
    // Through a symbolic link to a directory, an old name may resolve to a newly published file.
    if (this.#publishedPaths.has(path)) return;
    await fs.rm(path, { force: true });
    // `rmdir` removes only the partition directories that are now empty.
    for (let directory = dirname(name); directory !== '.'; directory = dirname(directory))
      await fs.rmdir(join(this.#root, directory)).catch(() => {});
  }

  async cleanUp(): Promise<void> {
    for (const directory of this.#stagingDirectories) await fs.rm(directory, { recursive: true, force: true });
    this.#stagingDirectories.clear();
    this.#stagedFiles.clear();
    if (this.#publishedPaths.size) return;
    for (const directory of this.#createdDirectories.splice(0).sort().reverse())
      await fs.rmdir(directory).catch(() => {});
  }

  async #getFinalPath(name: string): Promise<string> {
    return (
      this.#singleFilePath ?? (name.includes('/') ? resolveRealEntry(join(this.#root, name)) : join(this.#root, name))
    );
  }

  /** Returns the stats of the existing file whose mode and owner a new file at `path` inherits. */
  async #statExistingFile(path: string, name: string): Promise<Stats | undefined> {
    const entry = await fs.lstat(path).catch(recoverIfMissing(undefined));
    if (entry?.isSymbolicLink())
      return fs.stat(path).then(
        (target) => (target.isFile() ? target : undefined),
        () => undefined,
      );
    if (entry && !entry.isFile()) throw createNotRegularFileError(this.getLocation(name));
    return entry;
  }

  async #createDirectory(directory: string): Promise<void> {
    const firstCreated = await fs.mkdir(directory, { recursive: true });
    for (let created = directory; firstCreated && created.length >= firstCreated.length; created = dirname(created))
      this.#createdDirectories.push(created);
  }
}

/** Uses a hard link because, unlike a rename, it never replaces an existing file. */
async function moveIfAbsent(sourcePath: string, targetPath: string): Promise<boolean> {
  try {
    await fs.link(sourcePath, targetPath);
  } catch (error) {
    if (getErrorCode(error) === 'EEXIST') return false;
    if (!HARD_LINK_UNSUPPORTED_CODES.includes(String(getErrorCode(error)))) throw error;
    if (await fs.lstat(targetPath).catch(recoverIfMissing(undefined))) return false;
    await fs.rename(sourcePath, targetPath);
  }
  return true;
}
