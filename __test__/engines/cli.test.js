// The presto-stream command on real engines.
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const { gunzipSync } = require('node:zlib');
const { describeOnEachEngine } = require('../support/engines');
const { createTemporaryDirectory } = require('../support/helpers');
const { createTable } = require('../support/insert-round-trip');
const { writeTemporaryFile } = require('../support/load');
const { runCli } = require('../support/command');

describeOnEachEngine('the command line', ({ client, url }) => {
  test('accepts SQL with a byte-order mark, CRLF, comments and trailing semicolons', async (t) => {
    const file = path.join(createTemporaryDirectory(t), 'query.sql');
    const plainQuery = "SELECT 'a;\nb' t";
    const savedVariants = [
      `\ufeff${plainQuery.replace('\n', '\r\n')};\r\n`,
      `-- it's first;\n/* ; */ ${plainQuery} ; -- last\n;\n`,
    ];
    for (const text of [plainQuery, ...savedVariants]) {
      fs.writeFileSync(file, text);
      const results = await Promise.all([
        runCli(url, [text]),
        runCli(url, ['--file', file]),
        runCli(url, [], { input: text }),
      ]);
      assert.deepEqual(results, Array(3).fill({ status: 0, stdout: '"t"\n"a;\nb"\n', stderr: '' }));
    }
  });

  test('loads files and standard input, and names the flag that settles an ambiguity', async (t) => {
    const table = await createTable(t, client, '(id bigint, day date)');
    const file = writeTemporaryFile(t, 'a.csv', '\ufeff"ID";"Day"\r\n1;02/01/2027\r\n\r\n');
    const failure = await runCli(url, ['load', table, file]);
    assert.equal(failure.status, 1);
    assert.match(failure.stderr, /a\.csv: line 2, column "Day": .*; set --date-format /);
    const success = { status: 0, stdout: '', stderr: '1 row loaded\n' };
    assert.deepEqual(await runCli(url, ['load', table, file, '--date-format', 'DD/MM/YYYY']), success);
    assert.deepEqual(await runCli(url, ['load', table, '-', '--format=jsonl'], { input: '{"id":2}' }), success);
    assert.equal((await runCli(url, ['load', table, file, '--mode', 'upsert'])).status, 2);
    assert.deepEqual((await client.query(`TABLE ${table} ORDER BY 1`)).rows, [
      { id: 1, day: '2027-01-02' },
      { id: 2, day: null },
    ]);
  });

  test('binds parameters, and sets the session', async () => {
    const params = [
      "it's",
      'bigint:9007199254740993',
      'date:2027-01-31',
      'https://a',
      'varchar:date:1',
      'integer:1',
    ].flatMap((value) => ['--param', value]);
    const query = "SELECT ? a, ? b, ? + INTERVAL '1' DAY c, ? d, ? e, current_timezone() z FROM nation LIMIT ?";
    const { stdout, stderr } = await runCli(`${url}/tpch`, [
      ...params,
      '--schema=tiny',
      '--timezone',
      'Asia/Tokyo',
      '--format',
      'jsonl',
      query,
    ]);
    assert.equal(
      stdout + stderr,
      '{"a":"it\'s","b":9007199254740993,"c":"2027-02-01","d":"https://a","e":"date:1","z":"Asia/Tokyo"}\n',
    );
    assert.match(
      (await runCli(url, ['--session', 'query_max_run_time=7m', 'SHOW SESSION'])).stdout,
      /"query_max_run_time","7m"/,
    );
  });

  test('shows an SQL error with its line and a caret', async () => {
    const { status, stdout, stderr } = await runCli(url, ["SELECT 1,\n\t'漢字', nothing"]);
    assert.deepEqual(
      [status, stdout, stderr.split('\n').slice(1)],
      [1, '', ["2 |     '漢字', nothing", '                ^', '']],
    );
  });

  test('runs a script in one session, stops at the first failure and reports its line', async (t) => {
    const script = `USE tpch.tiny;\r\nSELECT count(*) n FROM nation WHERE name <> '?' AND regionkey = ?;\r\n-- the third\r\n`;
    const analysisFailure = await runCli(url, ['--param', 'integer:1'], {
      input: `${script}  SELECT nothing;\r\nSELECT 4`,
    });
    assert.deepEqual([analysisFailure.status, analysisFailure.stdout], [1, '"n"\n5\n']);
    assert.match(
      analysisFailure.stderr,
      /^USE\npresto-stream: line 4:10: Column.*\n4 \| {3}SELECT nothing;\n {13}\^\n$/,
    );
    const runtimeFailure = await runCli(url, ['--param', 'integer:1', `${script}SELECT 1 / (random(1) * 0)`]);
    assert.match(runtimeFailure.stderr, /line 4(:\d+)?: (Division|\/) by zero/);
    const file = path.join(createTemporaryDirectory(t), 'a.tsv');
    assert.equal((await runCli(url, ['--param', 'integer:1', '-o', file, script])).status, 0);
    assert.equal(fs.readFileSync(file, 'utf8'), '"n"\n5\n');
  });

  test('determines from the PREPARE whether an EXECUTE returns rows', async () => {
    const script = 'PREPARE a FROM SET SESSION query_priority = 2; PREPARE b FROM SELECT 1 n; EXECUTE a; execute b';
    assert.equal((await runCli(url, ['--format', 'jsonl', script])).stdout, '{"n":1}\n');
  });

  test('fails a script that leaves its transaction open', async () => {
    assert.match((await runCli(url, ['START TRANSACTION; SELECT 1'])).stderr, /ends without COMMIT/);
    assert.equal((await runCli(url, ['START TRANSACTION; SELECT 1; COMMIT'])).status, 0);
  });

  test('exports partitioned, compressed files', async (t) => {
    const directory = createTemporaryDirectory(t);
    const args = [
      '-o',
      `${directory}/{}.csv.gz`,
      '--partition-by',
      'regionkey',
      '--max-file-size',
      '1MB',
      '--delimiter',
      ';',
      '--schema-file',
      `${directory}/schema.json`,
    ];
    assert.deepEqual(await runCli(url, [...args, 'SELECT regionkey, name, 1 n FROM tpch.tiny.region']), {
      status: 0,
      stdout: '',
      stderr: '5 rows in 5 files\n',
    });
    assert.equal(
      gunzipSync(fs.readFileSync(`${directory}/regionkey=0/0.csv.gz`)).toString(),
      '"name";"n"\n"AFRICA";1\n',
    );
    assert.equal((await runCli(url, [...args, 'SELECT 1 regionkey, 2'])).status, 1);
  });
});
