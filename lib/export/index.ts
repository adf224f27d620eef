// Runs an export: stages every file, and publishes the files only after the query has succeeded.
import type * as api from 'presto-stream-client';
import type { Cursor } from '../cursor/cursor.ts';
import { reportProgress } from '../cursor/progress.ts';
import { toError, createOptionError } from '../errors.ts';
import { moveToBuffer } from '../native/payload.ts';
import type { ExportPlan } from './options.ts';
import { listExistingFiles, Publisher } from './publish.ts';
import { emitLeftoverWarning } from './store.ts';
import { type OpenFile, FileWriters } from './writers.ts';

export { planExport } from './options.ts';

export async function runExport(cursor: Cursor, plan: ExportPlan): Promise<api.ExportResult> {
  await cursor.waitUntilAccepted();
  const writers = new FileWriters((error) => cursor.fail(error));
  // A signal, a timeout or `client.close()` must also interrupt a pending file operation.
  cursor.addListener(() => {
    if (cursor.interruption) writers.fail(cursor.interruption.error);
  });
  try {
    const files = await stageAndPublish(cursor, plan, writers);
    const { queryId, infoUri, isTruncated: truncated } = cursor;
    return { queryId, infoUri, rowCount: files.reduce((sum, file) => sum + file.rowCount, 0), truncated, files };
  } catch (error) {
    cursor.release(toError(error));
    throw error;
  } finally {
    await cursor.waitUntilSettled();
  }
}

async function stageAndPublish(cursor: Cursor, plan: ExportPlan, writers: FileWriters): Promise<api.ExportedFile[]> {
  let publisher: Publisher | undefined;
  try {
    await writers.raceWithFailure(resolveTargets(plan).then(() => listExistingFiles(plan)));
    const files = await writeFiles(cursor, plan, writers);
    publisher = new Publisher(plan, [...files.keys()]);
    await publisher.publishFiles(
      () => writers.throwIfFailed(),
      () => cursor.release(),
    );
    return [...files.values()];
  } catch (error) {
    writers.fail(toError(error));
    await writers.waitUntilClosed();
    throw error;
  } finally {
    // Clean up the schema file first: it is staged last, possibly in a directory created for the data files.
    for (const destination of publisher?.mustKeepStagedFiles ? [] : [plan.schemaFile, plan.to]) {
      const problem = `failed to remove the staged files of ${destination?.store.getLocation(destination.pattern)}`;
      await destination?.store.cleanUp().catch((cause: unknown) => emitLeftoverWarning(problem, cause));
    }
    for (const destination of [plan.schemaFile, plan.to]) destination?.store.close?.();
  }
}

async function resolveTargets({ to, schemaFile, partitionBy }: ExportPlan): Promise<void> {
  const [dataLocation, schemaLocation] = await Promise.all([to.resolveLocation(), schemaFile?.resolveLocation()]);
  const name = schemaLocation?.slice(schemaLocation.lastIndexOf('/') + 1) ?? '';
  // A partition directory may be a symbolic link to any directory.
  const isInDataDirectory =
    partitionBy.length > 0 || schemaLocation === dataLocation.slice(0, -to.pattern.length) + name;
  const hasCollision = to.isNumbered
    ? isInDataDirectory && to.isMatchingName(name, [])
    : schemaLocation === dataLocation;
  if (hasCollision)
    throw createOptionError(`schemaFile must not match the name of a data file, got ${JSON.stringify(name)}`, {
      option: 'schemaFile',
    });
}

/** Returns the files keyed by their names in the store, ordered by file number. */
async function writeFiles(
  cursor: Cursor,
  plan: ExportPlan,
  writers: FileWriters,
): Promise<Map<string, api.ExportedFile>> {
  const files: [string, api.ExportedFile][] = [];
  const openFiles = new Map<number, OpenFile>();
  const progress = { rows: 0, bytes: 0, files: 0 };
  let schema: unknown = [];
  cursor.startReading();
  for (let event = await cursor.readEvent(); event; event = await cursor.readEvent()) {
    if (event.type === 'progress') reportProgress(cursor, plan.onProgress, progress);
    if (event.type === 'columns') schema = event.bigquerySchema;
    if (event.type === 'restarted') {
      for (const file of openFiles.values()) await writers.endFile(file);
      await writers.waitUntilFinished();
      await writers.raceWithFailure(plan.to.store.cleanUp());
      return writeFiles(cursor, plan, writers);
    }
    if (event.type !== 'chunk') continue;
    const { index: fileNumber, directory, isLast: isLastChunk } = event.file!;
    const name = directory + plan.to.formatFileName(fileNumber);
    if (!openFiles.has(fileNumber)) {
      openFiles.set(
        fileNumber,
        await writers.openFile(plan.to.store, name, {
          contentType: plan.contentType,
          isSingleWrite: isLastChunk,
          maxBytes: plan.spec.export?.maxFileSize,
        }),
      );
      progress.files++;
    }
    const file = openFiles.get(fileNumber)!;
    files[fileNumber] = [name, file.summary];
    // The user's own Writable may transfer the Buffer.
    const bytes = plan.to.isStaged ? event.payload.takeBuffer() : moveToBuffer(event.payload);
    await writers.writeChunk(file, bytes, event.rowCount);
    if (isLastChunk) {
      openFiles.delete(fileNumber);
      await writers.endFile(file);
    }
    progress.rows += event.rowCount;
    progress.bytes += bytes.length;
    reportProgress(cursor, plan.onProgress, progress);
  }
  if (plan.schemaFile) {
    const file = await writers.openFile(plan.schemaFile.store, plan.schemaFile.pattern, {
      contentType: 'application/json',
      isSingleWrite: true,
    });
    await writers.writeChunk(file, Buffer.from(plan.schemaText ?? `${JSON.stringify(schema, null, 2)}\n`), 0);
    await writers.endFile(file);
  }
  await writers.waitUntilFinished();
  return new Map(files);
}
