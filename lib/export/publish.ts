// Publishes an export's staged files under their final names, and decides which existing files to replace or remove.
import { unescape } from 'node:querystring';
import { createPrestoError, emitWarning } from '../errors.ts';
import type { ExportDestination } from './destination.ts';
import type { ExportPlan } from './options.ts';
import { type Backup, forEachFile, emitLeftoverWarning } from './store.ts';

const MAX_PARTITIONED_GAP = 100_000;

interface PublishTarget {
  destination: ExportDestination;
  name: string;
  mayReplace: boolean;
  /** Undefined if no backup was needed. */
  backup?: Backup;
  /** True if the file may have been published, even if the call reported a failure. */
  mayBePublished?: boolean;
}

/** Returns the files of an earlier export. Throws `EEXIST` if `overwrite` does not allow replacing them. */
export async function listExistingFiles(plan: ExportPlan): Promise<string[]> {
  const { to, schemaFile, overwrite, partitionBy } = plan;
  // Listing requires a separate permission, so a single file is checked only if the result matters.
  const needsListing = to.isNumbered || overwrite === false || (overwrite && !plan.writeOnEmpty);
  const existingNames = needsListing ? await to.listMatchingFiles(partitionBy) : [];
  if (existingNames.length && !overwrite) throw createFileExistsError(to, existingNames[0], plan);
  if (to.isNumbered) assertWrittenByExport(existingNames, plan);
  if (overwrite === false && schemaFile && (await schemaFile.listMatchingFiles([])).length) {
    throw createFileExistsError(schemaFile, schemaFile.pattern, plan);
  }
  return existingNames;
}

/** Throws for a file that matches the pattern but is no export file, as `orders-20260101.csv` matches `orders-{}.csv`. */
function assertWrittenByExport(names: string[], { to, partitionBy }: ExportPlan): void {
  // An export numbers its files from 0 without gaps. Replacing or removing a partition leaves gaps.
  const numberLimit = names.length + (partitionBy.length ? MAX_PARTITIONED_GAP : 0);
  const unrelatedName = names.find((name) => to.parseFileNumber(name)! >= numberLimit);
  if (!unrelatedName) return;
  const problem = `matches ${to.pattern}, but its number is outside the sequence of an earlier export`;
  throw createPrestoError('EEXIST', `${to.store.getLocation(unrelatedName)} ${problem}`, {
    option: 'to',
    hint: 'remove it, or use another name',
  });
}

export class Publisher {
  /** Set if a backup could not be restored. The staged files contain that backup, so they must be kept. */
  mustKeepStagedFiles = false;
  readonly #plan: ExportPlan;
  readonly #dataTargets: PublishTarget[];
  readonly #schemaTargets: PublishTarget[];

  constructor(plan: ExportPlan, names: string[]) {
    const { to, schemaFile, overwrite } = plan;
    const createTarget = (destination: ExportDestination, name: string): PublishTarget => ({
      destination,
      name,
      mayReplace: Boolean(overwrite ?? !destination.isNumbered),
    });
    this.#plan = plan;
    this.#dataTargets = names.map((name) => createTarget(to, name));
    this.#schemaTargets = schemaFile ? [createTarget(schemaFile, schemaFile.pattern)] : [];
  }

  /** Calls `throwIfStopped` only before `onCommit`. After that, either every file is published or none is. */
  async publishFiles(throwIfStopped: () => void, onCommit: () => void): Promise<void> {
    const { to } = this.#plan;
    const allTargets = [...this.#dataTargets, ...this.#schemaTargets];
    // A single file is replaced atomically, so it needs neither a lock nor a backup.
    await using _lock =
      to.isNumbered || allTargets.length > 1 ? await to.store.acquireLock?.(throwIfStopped) : undefined;
    // List again, because the files may have changed while the query ran.
    const existingNames = await listExistingFiles(this.#plan);
    await forEachFile(
      allTargets.filter(({ mayReplace }) => mayReplace && allTargets.length > 1),
      async (target) => {
        throwIfStopped();
        target.backup = await target.destination.store.backUpFile(target.name);
      },
    );
    throwIfStopped();
    onCommit();
    await this.#publishTargets(allTargets);
    await this.#removeLeftovers(existingNames);
  }

  async #publishTargets(allTargets: PublishTarget[]): Promise<void> {
    const publishTarget = async (target: PublishTarget): Promise<void> => {
      const { destination, name, mayReplace } = target;
      target.mayBePublished = true;
      if (await destination.store.publishFile(name, mayReplace)) return;
      target.mayBePublished = false;
      throw createFileExistsError(destination, name, this.#plan);
    };
    try {
      // Publish the first file alone, so that of two concurrent exports without a lock, one fails before publishing
      // any.
      for (const targets of [this.#dataTargets.slice(0, 1), this.#dataTargets.slice(1), this.#schemaTargets])
        await forEachFile(targets, publishTarget);
    } catch (error) {
      await forEachFile(
        allTargets.filter(({ mayBePublished }) => mayBePublished),
        (target) => this.#rollBackTarget(target),
      );
      throw error;
    }
  }

  async #rollBackTarget({ destination: { store }, name, mayReplace, backup }: PublishTarget): Promise<void> {
    const location = store.getLocation(name);
    if (typeof backup === 'object') {
      await backup.restore().catch((cause: unknown) => {
        this.mustKeepStagedFiles = true;
        emitLeftoverWarning(`the previous ${location} could not be restored, and is kept as ${backup.location}`, cause);
      });
    } else if (backup === 'absent' || !mayReplace) {
      await store
        .unpublishFile(name)
        .catch((cause: unknown) => emitLeftoverWarning(`failed to remove ${location} after the export failed`, cause));
    } else if (backup === 'impossible') {
      emitWarning(
        'EXPORT_LEFTOVER',
        `${location} may contain data from a failed export, because the previous file could not be backed up`,
      );
    }
  }

  async #removeLeftovers(existingNames: string[]): Promise<void> {
    const { to, overwrite } = this.#plan;
    // Normalize, because another program may escape different characters, or preserve the case of a column name.
    const getPartitionKey = (name: string): string =>
      JSON.stringify(
        name
          .split('/')
          .slice(0, -1)
          .map((directory) => unescape(directory.replace(/^[^=]*/, (column) => unescape(column).toLowerCase()))),
      );
    const names = new Set(this.#dataTargets.map(({ name }) => name));
    const partitionKeys = new Set([...names].map(getPartitionKey));
    const leftovers = existingNames.filter(
      (name) => !names.has(name) && (overwrite === true || partitionKeys.has(getPartitionKey(name))),
    );
    // Sync first, so that a power failure cannot persist the removals without the new files.
    if (leftovers.length) await to.store.syncDirectories?.();
    await forEachFile(leftovers, (name) =>
      to.store
        .removeFile(name)
        .catch((cause: unknown) =>
          emitLeftoverWarning(`failed to remove ${to.store.getLocation(name)}, a file of an earlier export`, cause),
        ),
    );
  }
}

function createFileExistsError({ store }: ExportDestination, name: string, { partitionBy }: ExportPlan): Error {
  const hint = partitionBy.length
    ? "set overwrite: 'partitions' to replace only the partitions that this export writes; overwrite: true deletes the files of all other partitions too"
    : 'set overwrite: true to replace the earlier export';
  return createPrestoError('EEXIST', `${store.getLocation(name)} already exists`, { option: 'overwrite', hint });
}
