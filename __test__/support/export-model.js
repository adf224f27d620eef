// A model of the files that an export leaves in its directory, for the seeded tests of every store.
const { createRange } = require('./helpers');
const { sendResponse, startMockCoordinator } = require('./coordinator');
const { KEYED_COLUMN_OPTIONS } = require('./export-helpers');

const UNRELATED_FILE_NAMES = [
  'notes.txt',
  'p01.csv',
  'p1.csv.bak',
  'px.csv',
  'key=a/notes.txt',
  'other=a/p0.csv',
  'key=a/deeper/p0.csv',
];
const SCHEMA_FILE = 'schema.json';

/**
 * Generates a directory layout and a generator of export plans for it.
 * Each row is written to its own file and contains the ID of its export.
 */
function generateLayout(rng) {
  const kind = rng.pick(['single', 'numbered', 'numbered', 'partitioned', 'partitioned']);
  const pattern = kind === 'single' ? 'p.csv' : 'p{}.csv';
  const matchesPattern = (name) =>
    ({ single: /^p\.csv$/, numbered: /^p\d\.csv$/, partitioned: /^key=\w\/p\d\.csv$/ })[kind].test(name);
  let lastExportId = 0;
  const generatePlan = (overrides) => {
    const exportId = ++lastExportId;
    const rows = createRange(kind === 'single' ? 1 : 1 + rng.nextInt(4))
      .map(() => [rng.pick(['a', 'b', 'c']), exportId])
      .sort();
    const createFileEntry = ([key], index) =>
      kind === 'partitioned'
        ? [`key=${key}/p${index}.csv`, `"n"\n${exportId}\n`]
        : [pattern.replace('{}', index), `"key","n"\n"${key}",${exportId}\n`];
    const overwrite = rng.pick([undefined, false, true, true, kind === 'partitioned' ? 'partitions' : true]);
    const schema = rng.nextBoolean(0.4) && { [SCHEMA_FILE]: `schema ${exportId}` };
    return {
      kind,
      pattern,
      matchesPattern,
      rows,
      overwrite,
      schema,
      files: Object.fromEntries(rows.map(createFileEntry)),
      ...overrides,
    };
  };
  return {
    generatePlan,
    unrelatedFiles: Object.fromEntries(
      UNRELATED_FILE_NAMES.filter(() => rng.nextBoolean(0.5)).map((name) => [name, 'unrelated']),
    ),
  };
}

/** Returns the files after a successful export, or undefined if the export must be rejected. */
function predictFiles(initialFiles, { kind, matchesPattern, overwrite, schema, files }) {
  const existingNames = Object.keys(initialFiles).filter(matchesPattern);
  const forbidsOverwrite = kind === 'single' ? overwrite === false : !overwrite;
  if ((existingNames.length && forbidsOverwrite) || (schema && overwrite === false && SCHEMA_FILE in initialFiles))
    return undefined;
  const writtenPartitions = Object.keys(files).map((name) => name.split('/')[0]);
  const isReplaced = (name) =>
    matchesPattern(name) && (overwrite !== 'partitions' || writtenPartitions.includes(name.split('/')[0]));
  return {
    ...Object.fromEntries(Object.entries(initialFiles).filter(([name]) => !isReplaced(name))),
    ...files,
    ...schema,
  };
}

/** Returns a function that runs an export plan into `root`. */
async function createExporter(t) {
  const rowsByQuery = new Map();
  const interceptRequest = ({ method, body }, response) => {
    if (method !== 'POST') return false;
    const responseBody = {
      id: 'q',
      ...KEYED_COLUMN_OPTIONS,
      data: rowsByQuery.get(body),
      stats: { state: 'FINISHED' },
    };
    return sendResponse(response, 200, JSON.stringify(responseBody));
  };
  const client = (await startMockCoordinator(t, [], { interceptRequest })).createClient();
  return ({ kind, pattern, rows, overwrite, schema }, root, storage) => {
    const query = `SELECT ${rowsByQuery.size}`;
    rowsByQuery.set(query, rows);
    return client.export({
      query,
      to: `${root}/${pattern}`,
      storage,
      overwrite,
      ...(kind !== 'single' && { maxFileSize: 1 }),
      ...(kind === 'partitioned' && { partitionBy: 'key' }),
      ...(schema && { schemaFile: `${root}/${SCHEMA_FILE}`, bigquerySchema: schema[SCHEMA_FILE] }),
    });
  };
}

/**
 * Returns the files expected after an export with an injected failure. A cleanup failure does not fail the export, so
 * files in `actual` that a warning reports are expected too: files of an earlier export, or hidden temporary files.
 */
function predictFilesAfterFailure(initialFiles, plan, succeeded, warnings, actual) {
  const expected = succeeded ? predictFiles(initialFiles, plan) : initialFiles;
  const isReportedLeftover = ([name, text]) =>
    name.startsWith('.presto-stream') || name.includes('/.presto-stream') || name.startsWith('unfinished')
      ? warnings.length > 0
      : text === initialFiles[name] &&
        warnings.some((warning) => warning.includes(`/${name}, a file of an earlier export`));
  return { ...expected, ...Object.fromEntries(Object.entries(actual).filter(isReportedLeftover)) };
}

/** Returns the valid results of two concurrent exports, given which succeeded: those of either sequential order. */
function predictConcurrentResults(initialFiles, plans, succeeded) {
  const predictInOrder = (order) => {
    let state = initialFiles;
    for (const index of order) {
      const nextState = predictFiles(state, plans[index]);
      if (Boolean(nextState) !== succeeded[index]) return [];
      state = nextState ?? state;
    }
    return [state];
  };
  return [...predictInOrder([0, 1]), ...predictInOrder([1, 0])];
}

module.exports = { predictFiles, generateLayout, predictFilesAfterFailure, createExporter, predictConcurrentResults };
