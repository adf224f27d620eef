// `load` parses common variants of CSV and JSON Lines, and reports ambiguous input as an error.
const assert = require('node:assert/strict');
const fs = require('node:fs');
const { test } = require('node:test');
const { gzipSync } = require('node:zlib');
const { assertIncludes } = require('../support/assertions');
const { runCli } = require('../support/command');
const { captureRejection, createRange, createRng, createTemporaryDirectory } = require('../support/helpers');
const { createMockLoader } = require('../support/load');
const { parseInsertedRows, startMockTable } = require('../support/mock-table');

const TYPES = { order_id: 'bigint', name: 'varchar', price: 'decimal(10, 3)', day: 'date' };
const LINES = ['order_id,name,price,day', '1,Zoë,1234.5,2027-03-05', '2,"a,""b""",0.25,2027-03-25'];
const CLEAN_TEXT = `${LINES.join('\n')}\n`;
const EXPECTED_ROWS = [
  [1, 'Zoë', '1234.5', '2027-03-05'],
  [2, 'a,"b"', '0.25', '2027-03-25'],
];
const replaceDelimiter = (delimiter) => CLEAN_TEXT.replace(/,(?!"")/g, delimiter);
const replaceDates = (first, second) => CLEAN_TEXT.replace('2027-03-05', first).replace('2027-03-25', second);
const createCsv = (...lines) => [LINES[0], ...lines].join('\n');

test('CSV as people and spreadsheets save it loads as the rows of the clean file', async (t) => {
  const loadFile = await createMockLoader(t, TYPES);
  const variants = {
    clean: [CLEAN_TEXT],
    'no final line end': [LINES.join('\n')],
    CRLF: [LINES.join('\r\n')],
    CR: [LINES.join('\r')],
    gzip: [gzipSync(CLEAN_TEXT)],
    'UTF-8 byte-order mark': [`\ufeff${CLEAN_TEXT}`],
    'UTF-16LE': [Buffer.from(`\ufeff${CLEAN_TEXT}`, 'utf16le')],
    'UTF-16BE': [Buffer.from(`\ufeff${CLEAN_TEXT}`, 'utf16le').swap16()],
    'Windows-1252': [Buffer.from(CLEAN_TEXT, 'latin1'), { encoding: 'windows-1252' }],
    tabs: [replaceDelimiter('\t')],
    pipes: [replaceDelimiter('|')],
    'German numbers and dates': ['order_id;name;price;day\n1;Zoë;1.234,5;05.03.2027\n2;"a,""b""";0,25;25.03.2027'],
    'grouped digits': [CLEAN_TEXT.replace('1234.5', '"1,234.5"')],
    'sep line': [`sep=;\n${replaceDelimiter(';')}`],
    titles: [`Orders, March\nname\n\n${CLEAN_TEXT}`],
    'padded titles': [`Orders,,,\n,,,\n${CLEAN_TEXT}`],
    'blank lines': [`\n${LINES.join('\n\n  \n')}\n\n`],
    'empty rows': [`${CLEAN_TEXT},,,\n,,,\n`, { emptyRows: 'skip' }],
    'trailing delimiters': [LINES.map((line) => `${line},`).join('\n')],
    'header as typed': [CLEAN_TEXT.replace(LINES[0], 'Order ID, NAME ,"Price",Day')],
    'no header': [LINES.slice(1).join('\n'), { header: false }],
    'month first': [replaceDates('3/5/2027', '3/25/2027')],
    'month names': [replaceDates('5-Mar-2027', '"March 25, 2027"')],
    'year first': [replaceDates('2027/3/5', '2027.03.25 12:00 AM')],
    'short years': [replaceDates('05/03/27', '25/03/27'), { dateFormat: 'dd/MM/yy' }],
    'compact dates': [replaceDates('20270305', '20270325'), { dateFormat: '%Y%m%d' }],
    'compact dates with short years': [replaceDates('270305', '270325'), { dateFormat: 'YYMMDD' }],
    formulas: [CLEAN_TEXT.replace('1,Zoë', '="1",Zoë'), { formulas: 'unescape' }],
  };
  for (const [name, [content, csv]] of Object.entries(variants))
    assert.deepEqual(await loadFile('orders.csv', content, { csv }), EXPECTED_ROWS, name);
});

test('a blank line in a file of one column is ambiguous only before a row', async (t) => {
  const loadFile = await createMockLoader(t, { name: 'varchar' });
  for (const lineEnd of ['\n', '\r\n', '\r']) {
    const loadLines = (lines, csv) => loadFile('names.csv', lines.join(lineEnd), { csv });
    const lines = ['name', '"a"', '', '', 'b', ''];
    await assert.rejects(loadLines(lines), { option: 'csv.emptyRows', message: /line 3 / });
    assert.deepEqual(await loadLines(lines, { emptyRows: 'null' }), [['a'], [null], [null], ['b']]);
    assert.deepEqual(await loadLines(lines, { emptyRows: 'skip' }), [['a'], ['b']]);
    assert.deepEqual(await loadLines(['name', '"a"', 'b', '', '', '']), [['a'], ['b']]);
  }
});

test('the command expands a file pattern itself', async (t) => {
  const { url, listInserts } = await startMockTable(t, { name: 'varchar' });
  const cwd = createTemporaryDirectory(t);
  for (const name of ['b', 'a']) fs.writeFileSync(`${cwd}/${name}.csv`, `name\n${name}`);
  const { status, stderr } = await runCli(url, ['load', 't', '*.csv'], { cwd });
  assert.equal(status, 0, stderr);
  assert.deepEqual(parseInsertedRows(listInserts()[0].body), [['a'], ['b']]);
});

test('ambiguous CSV is an error that names the file, the line, the column and the option', async (t) => {
  const loadFile = await createMockLoader(t, TYPES);
  const cases = [
    [createCsv('1,a,1,3/5/2027'), 'csv.dateFormat', 'line 2, column "day": "3/5/2027"'],
    [createCsv('1,a,1,3/5/2027', '2,a,1,25/5/2027', '3,a,1,5/25/2027'), 'csv.dateFormat', 'line 2, column "day"'],
    [createCsv('1,a,1,25/5/27'), 'csv.dateFormat', 'line 2, column "day"'],
    [createCsv('1,a,9.99,', '2,a,"1,234",'), 'csv.decimalSeparator', 'line 3, column "price"'],
    [createCsv('1.000,a,1,'), 'csv.decimalSeparator', 'line 2, column "order_id"'],
    [createCsv('1,a,1.234,', '2,a,"1,5",'), 'csv.decimalSeparator', 'line 3, column "price"'],
    ['order_id;price\n1;1.234', 'csv.decimalSeparator', 'line 2, column "price"'],
    [Buffer.from(createCsv('1,"a\r\nb",1,', '2,Zoë,1,'), 'latin1'), 'csv.encoding', 'line 4, column "name"'],
    [createCsv('1,a,1,', ',,,'), 'csv.emptyRows', 'line 3'],
    ['name\na\n""\n', 'csv.emptyRows', 'line 3'],
    [createCsv('1,="00123",1,'), 'csv.formulas', 'line 2, column "name"'],
    [createCsv('1,a,N/A,'), 'csv.null', 'line 2, column "price"'],
    [createCsv('1,a,b,1,'), 'csv.delimiter', 'line 2 has 5 cells'],
    [LINES.slice(1).join('\n'), 'csv.header', 'no line'],
    ['', 'csv.header', 'no line'],
    [[LINES[1], LINES[0], LINES[2]].join('\n'), 'csv.header', 'line 2'],
    [`order_id,name\n1,a\n${CLEAN_TEXT}`, 'csv.header', 'line 3'],
    [[...LINES.slice(1), '', CLEAN_TEXT].join('\n'), 'csv.header', 'line 4'],
    ['name,Name\na,b', undefined, 'the header on line 1 has two names for the column "name"'],
    ['name,colour\na,b', undefined, 'the header on line 1 has the name "colour"'],
    [',name\n0,a', undefined, 'line 2, column 1'],
    [createCsv('1,"a,1,', '2,b,1,'), undefined, 'line 2, column "name" has unbalanced quotes'],
    ['order_id,name\n1,"a"b"', undefined, 'line 2, column "name"'],
    ['order_id,name\n1,"cut', undefined, 'line 2, column "name"'],
    [CLEAN_TEXT + CLEAN_TEXT, undefined, 'line 4 repeats the header'],
    [createCsv('1.23457E+11,a,1,'), undefined, 'line 2, column "order_id"'],
    [gzipSync(CLEAN_TEXT).subarray(0, -6), undefined, ''],
  ];
  for (const [content, option, position] of cases) {
    const error = await captureRejection(loadFile('orders.csv', content));
    assert.match(error.code, /^(MALFORMED_SOURCE|UNREPRESENTABLE_VALUE)$/, String(content));
    assertIncludes(error.message, `orders.csv: ${position}`);
    assert.equal(error.option, option, error.message);
  }
});

test('a date must match csv.dateFormat, and a csv.null value does not determine the date order', async (t) => {
  const loadFile = await createMockLoader(t, { day: 'date' });
  const expected = { code: 'UNREPRESENTABLE_VALUE' };
  await assert.rejects(loadFile('t.csv', 'day\n20120101', { csv: { dateFormat: 'DD/MM/YYYY' } }), expected);
  await assert.rejects(loadFile('t.csv', 'day\n3/5/2027\n99/99/9999', { csv: { null: '99/99/9999' } }), expected);
});

test('NULL and the empty string are distinct', async (t) => {
  const loadFile = await createMockLoader(t, { a: 'varchar', b: 'varchar' });
  assert.deepEqual(await loadFile('t.csv', 'a,b\n,""\n'), [[null, '']]);
  assert.deepEqual(await loadFile('t.csv', 'a,b\nNULL,"NULL"\n', { csv: { null: 'NULL' } }), [[null, 'NULL']]);
  assert.deepEqual(await loadFile('t.csv', 'a\n""\n', { csv: { emptyRows: 'null' } }), [[null]]);
  assert.deepEqual(await loadFile('t.csv', 'a\n""\n\\N\n', { csv: { null: '\\N' } }), [[''], [null]]);
});

test('random cells round-trip with any line terminator and buffer boundary, and an error has their line number', async (t) => {
  const loadFile = await createMockLoader(t, { n: 'integer', text: 'varchar' });
  const fragments = ['a', 'é', '😀', ',', '"', '\n', '\r\n', ' ', ';', '\ufeff', "'"];
  for (const [seed, lineEnd] of ['\n', '\r\n', '\r'].entries()) {
    const rng = createRng(seed);
    const rows = createRange(10_000).map((n) => [n, `x${rng.nextArray(11, () => rng.pick(fragments)).join('')}`]);
    const formatCell = (text) => (/[",\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);
    const text = ['n,text', ...rows.map(([n, cell]) => `${n},${formatCell(cell)}`), ''].join(lineEnd);
    assert.deepEqual(await loadFile('t.csv', text), rows);
    const lineNumber = text.split(/\r\n|\r|\n/).length;
    await assert.rejects(loadFile('t.csv', `${text}one,`), { message: new RegExp(`line ${lineNumber}, column "n"`) });
  }
});

test('JSON Lines takes any line end, byte-order mark and key case, and reports what is not a row', async (t) => {
  const loadFile = await createMockLoader(t, { order_id: 'bigint', doc: 'varchar' });
  const text = '\ufeff{"Order ID":12,"doc":{"a":[1.50]}}\r\n\r\n {"doc":"x","orderId":"2"}\r';
  for (const content of [text, Buffer.from(text, 'utf16le'), gzipSync(text)]) {
    assert.deepEqual(await loadFile('t.jsonl', content), [
      [12, '{"a":[1.50]}'],
      [2, 'x'],
    ]);
  }
  const cases = [
    ['{"order_id":1}\n{"order_id":', /t.jsonl: line 2 is not JSON/],
    ['[\n{"order_id":1}\n]', /line 1 is not JSON .* one whole object on each line/],
    ['[{"order_id":1}]', /line 1 is an array/],
    ['{"order_id":1,"order_id":2}', /line 1 has two keys/],
    ['\n{"order_id":1.5}', /line 2, column "order_id" of type bigint: 1.5 would be rounded/],
    [Buffer.from('{"doc":"é"}', 'latin1'), /line 1 has bytes that are not UTF-8/],
    [`{"doc":${'['.repeat(100_000)}`, /line 1 is nested more than 1000 levels/],
  ];
  for (const [content, message] of cases) await assert.rejects(loadFile('t.jsonl', content), { message });
});

test('only the column=value directories directly above a file supply values', async (t) => {
  const loadFile = await createMockLoader(t, { n: 'integer', day: 'date', region: 'varchar', run: 'varchar' });
  const name = 'run=7/out/day=2027-01-31/Region=a%2Fb/0.csv';
  assert.deepEqual(await loadFile(name, 'n\n1'), [[1, '2027-01-31', 'a/b']]);
  assert.deepEqual(await loadFile('day=__HIVE_DEFAULT_PARTITION__/0.csv', 'n\n1'), [[1, null]]);
});

test('a space after each delimiter is no part of a value, if the header has it too', async (t) => {
  const loadFile = await createMockLoader(t, { id: 'bigint', name: 'varchar' });
  assert.deepEqual(await loadFile('a.csv', 'id, name\n1, a b\n2," c"'), [
    [1, 'a b'],
    [2, ' c'],
  ]);
  assert.deepEqual(await loadFile('a.csv', 'id,name\n1, a'), [[1, ' a']]);
  await assert.rejects(loadFile('a.csv', 'id, name\n1, "a"'), /line 2, .* has a space before its quote/);
});
