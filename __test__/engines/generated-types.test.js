// The output of `presto-stream types` compiles, rejects wrong uses, and matches the rows of real engines.
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const { runCli } = require('../support/command');
const { describeOnEachEngine } = require('../support/engines');
const { NESTED_VALUES, SCALAR_VALUES, buildValuesQuery } = require('../support/sql-types');
const { compileTypeScript, createLinkedProject } = require('../support/typescript');

const SPECIAL_NAMES = ['a"; throw 1; //', '*/ ${x} `', '__proto__', 'line\nbreak\u2028\x9b', '\\', 'new', '1'];
const USAGE = `import { Kysely } from 'kysely';
import { Client, sql } from 'presto-stream-client';
import { PrestoDialect } from 'presto-stream-client/kysely';
import type { Database, Query2ByDayParams, Query2ByDayRow } from './types.mjs';

const client = new Client();
const params: Query2ByDayParams = { day: sql.date('2027-01-31'), key: 1n };
const { rows } = await client.query<Query2ByDayRow>('', { params });
const clerk: string | null = rows[0].clerk;
// @ts-expect-error
const price: string | null = rows[0].totalprice;
// @ts-expect-error
rows[0].clerk.length;
// @ts-expect-error
rows[0].missing;
// @ts-expect-error
const textDay: Query2ByDayParams = { day: '2027-01-31', key: 1 };
// @ts-expect-error
const noKey: Query2ByDayParams = { day: null };
const db = new Kysely<Database>({ dialect: new PrestoDialect({ client }) });
const name: string | null = (await db.selectFrom('region').select('name').executeTakeFirstOrThrow()).name;
// @ts-expect-error
db.selectFrom('region').select('nationkey');
`;

/** Returns a TypeScript expression that has the type of `value`. */
function formatExpression(value) {
  if (typeof value === 'bigint') return `${value}n`;
  if (typeof value === 'number') return String(value);
  if (typeof value !== 'object' || value === null) return JSON.stringify(value);
  if (Buffer.isBuffer(value)) return 'Buffer.alloc(0)';
  if (value instanceof Date) return 'new Date()';
  if (value[Symbol.toStringTag]) return `${value[Symbol.toStringTag]}.from('')`;
  if (Array.isArray(value)) return `[${value.map(formatExpression)}]`;
  return `{${Object.entries(value).map(([key, item]) => `${JSON.stringify(key)}: ${formatExpression(item)}`)}}`;
}

describeOnEachEngine('the generated types', ({ client, url, selectSize }) => {
  const generateTypes = async (directory, args) => {
    const { status, stdout, stderr } = await runCli(`${url}/tpch/tiny`, ['types', ...args], { cwd: directory });
    assert.deepEqual([status, stderr], [0, '']);
    return stdout;
  };

  test('compile, reject wrong uses, and match the rows under each setting', async (t) => {
    const directory = createLinkedProject(t);
    const writeFile = (name, text) => fs.writeFileSync(path.join(directory, name), text);
    const specialColumns = SPECIAL_NAMES.map((name) => `1 "${name.replaceAll('"', '""')}"`);
    const query = `SELECT *, ${specialColumns}, NULL nothing, 1 twice, 2 twice FROM (${buildValuesQuery({ ...SCALAR_VALUES, ...NESTED_VALUES })})`;
    writeFile('every_type.sql', query);
    const settings = ['number', 'bigint', 'string', 'auto'].flatMap((bigint) =>
      ['text', 'date', 'temporal'].map((dates) => ({ bigint, dates })),
    );
    const files = ['usage.mts'];
    for (const { bigint, dates } of selectSize({ reduced: [settings[5]], full: settings })) {
      const types = await generateTypes(directory, ['every_type.sql', '--bigint', bigint, '--dates', dates]);
      const { rows } = await client.query(query, { bigint, dates });
      assert.doesNotMatch(types, /[^\n -~]/);
      files.push(`${bigint}-${dates}.mts`);
      writeFile(files.at(-1), `${types}\nconst rows: EveryTypeRow[] = ${formatExpression(rows)};`);
    }

    writeFile(
      '2 by-day.sql',
      '\ufeffSELECT clerk, totalprice\r\nFROM orders WHERE orderdate = :day AND orderkey > :key;\r\n',
    );
    writeFile('types.mts', await generateTypes(directory, ['2 by-day.sql', '--tables', 'tpch.tiny']));
    writeFile('usage.mts', USAGE);
    assert.equal(await compileTypeScript(directory, files, '--noEmit', '--module', 'nodenext', '--lib', 'esnext'), '');
  });

  test('--check fails only for a stale file, and an error names its file', async (t) => {
    const cwd = createLinkedProject(t);
    const runCheck = (query) => {
      fs.writeFileSync(path.join(cwd, 'a.sql'), query);
      return runCli(url, ['types', 'a.sql', '--check', 'a.ts'], { cwd });
    };
    fs.writeFileSync(path.join(cwd, 'a.sql'), 'SELECT 1 n');
    fs.writeFileSync(path.join(cwd, 'a.ts'), (await generateTypes(cwd, ['a.sql'])).replaceAll('\n', '\r\n'));
    assert.deepEqual(await runCheck('SELECT 2 n'), { status: 0, stdout: '', stderr: '' });
    assert.equal((await runCheck('SELECT true n')).status, 1);
    assert.match((await runCheck('SELECT missing')).stderr, /a\.sql: line 1:8/);
  });
});
