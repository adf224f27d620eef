// pyarrow reads the exported Arrow and Parquet files.
const assert = require('node:assert/strict');
const { test } = require('node:test');
const { createColumns, createNumberPages, startMockCoordinator } = require('../support/coordinator');
const { createTemporaryDirectory } = require('../support/helpers');
const { REQUIRES_CONDA, runPython } = require('../support/external-programs');

test('.arrow and .feather are IPC files, and .arrows is a stream', REQUIRES_CONDA, async (t) => {
  const client = (await startMockCoordinator(t, createNumberPages(2, 1))).createClient();
  const directory = createTemporaryDirectory(t);
  for (const extension of ['arrow', 'feather', 'arrows'])
    await client.export({ query: 'SELECT', to: `${directory}/a.${extension}` });
  const script = `
import json, sys, pyarrow as pa, pyarrow.dataset as ds
tables = [ds.dataset(sys.argv[1] + name, format="ipc").to_table() for name in ["/a.arrow", "/a.feather"]]
tables.append(pa.ipc.open_stream(sys.argv[1] + "/a.arrows").read_all())
print(json.dumps([table["n"].to_pylist() for table in tables]))`;
  assert.deepEqual(await runPython('-c', script, directory), Array(3).fill([1, 2, 3]));
});

async function readParquetPaths(t, types, row) {
  const columns = createColumns(types);
  const to = `${createTemporaryDirectory(t)}/a.parquet`;
  await (await startMockCoordinator(t, [{ data: [row] }], { columns })).createClient().export({ query: 'SELECT', to });
  const script = `
import json, sys, pyarrow.parquet as pq
print(json.dumps([column.path for column in pq.ParquetFile(sys.argv[1]).schema]))`;
  return runPython('-c', script, to);
}

test('lists and maps in Parquet have the inner names of the specification', REQUIRES_CONDA, async (t) => {
  const paths = await readParquetPaths(t, { a: 'array(bigint)', m: 'map(varchar, bigint)' }, [[1], { k: 2 }]);
  assert.deepEqual(paths, ['a.list.element', 'm.key_value.key', 'm.key_value.value']);
});

test('names in Parquet that differ only in case are numbered', REQUIRES_CONDA, async (t) => {
  const paths = await readParquetPaths(t, { id: 'bigint', ID: 'bigint', r: 'row(x bigint, "X" bigint)' }, [
    1,
    2,
    [3, 4],
  ]);
  assert.deepEqual(paths, ['id_1', 'ID_2', 'r.x_1', 'r.X_2']);
});
