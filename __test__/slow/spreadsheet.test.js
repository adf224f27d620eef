// Opens the output of `format: 'excel'` in LibreOffice.
const assert = require('node:assert/strict');
const { execFile, spawnSync } = require('node:child_process');
const fs = require('node:fs');
const { test } = require('node:test');
const { promisify } = require('node:util');
const { createRawJson, startMockCoordinator } = require('../support/coordinator');
const { createTemporaryDirectory } = require('../support/helpers');

const isLibreOfficeMissing = Boolean(spawnSync('soffice', ['--version']).error) && process.env.CI !== 'true';
const TEXTS = [
  '00123',
  '1e5',
  '1.50',
  '12345678901234567890',
  '+4912345',
  '-007',
  ' 7',
  '1,000',
  '5%',
  '$5',
  '(5)',
  '1/2',
  '1-2',
  '12:30',
  '1:05 PM',
  'SEPT2',
  'Jan 5',
  '2020-01-31T00:00:00',
  'true',
  'plain 1',
  '漢字',
];
const CELLS = [
  ...TEXTS.map((text) => ['varchar', JSON.stringify(text), text]),
  ['bigint', '-9223372036854775807', '-9223372036854775807'],
  ['bigint', '123456', '123456'],
  ['decimal(38, 10)', '"1234567890.0123456789"', '1234567890.0123456789'],
  ['interval year to month', '"1-2"', '1-2'],
  ['timestamp(9)', '"2020-01-31 01:02:03.123456789"', '2020-01-31 01:02:03.123456789'],
  ['json', '"1.0"', '1.0'],
];

test(
  'each cell displays the value that the engine sent',
  { skip: isLibreOfficeMissing && 'NOT RUN: LibreOffice is not installed' },
  async (t) => {
    const columns = CELLS.map(([type], index) => ({ name: `0${index}`, type }));
    const server = await startMockCoordinator(t, [{ data: createRawJson(`[[${CELLS.map(([, json]) => json)}]]`) }], {
      columns,
    });
    const directory = createTemporaryDirectory(t);
    const expected = [columns.map(({ name }) => name), CELLS.map(([, , text]) => text)];
    const readDisplayedCells = async (format, detectsSpecialNumbers) => {
      await server.createClient().export({ query: 'SELECT', to: `${directory}/in.csv`, format });
      // Imports UTF-8 in the en-US locale, and saves each cell's displayed text, tab-separated and unquoted.
      const filters = [
        `--infilter=CSV:44,34,76,1,,1033,false,${detectsSpecialNumbers}`,
        '--convert-to',
        'csv:Text - txt - csv (StarCalc):9,0,76,1,,1033,false,false,true',
      ];
      await promisify(execFile)('soffice', [
        `-env:UserInstallation=file://${directory}/profile`,
        '--headless',
        ...filters,
        '--outdir',
        `${directory}/out`,
        `${directory}/in.csv`,
      ]);
      return fs
        .readFileSync(`${directory}/out/in.csv`, 'utf8')
        .trimEnd()
        .split('\n')
        .map((line) => line.split('\t'));
    };
    assert.deepEqual(
      [await readDisplayedCells('excel', false), await readDisplayedCells('excel', true)],
      [expected, expected],
    );
    // Control case: LibreOffice alters the values of plain CSV on import.
    assert.equal((await readDisplayedCells('csv', false))[1][0], '123');
  },
);
