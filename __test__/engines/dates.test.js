// Date and Temporal values as parameters and results, under different process and session time zones.
const assert = require('node:assert/strict');
const { test } = require('node:test');
const { Client, sql } = require('../..');
const { describeOnEachEngine } = require('../support/engines');
const { createRange, createRng, readObjects } = require('../support/helpers');
const { createTable } = require('../support/insert-round-trip');

const PROCESS_ZONES = ['UTC', 'America/Los_Angeles', 'Pacific/Kiritimati'];
const SESSION_ZONES = ['UTC', 'America/Vancouver', 'Asia/Kathmandu'];
const DAY_MS = 86_400_000;

describeOnEachEngine('dates', ({ options, client, isTrino }) => {
  test("round-trip under three process zones and three session zones, as the server's instants", async (t) => {
    const { TZ } = process.env;
    t.after(() => {
      if (TZ) process.env.TZ = TZ;
      else delete process.env.TZ;
    });
    const rng = createRng(7);
    for (const processZone of PROCESS_ZONES) {
      process.env.TZ = processZone;
      for (const timezone of SESSION_ZONES) {
        // These zones have no offset transition in the afternoon, in local time or in UTC.
        const instants = createRange(12).map(
          () => new Date((rng.nextInt(30_000) - 3000) * DAY_MS + 0.55 * DAY_MS + rng.nextInt(DAY_MS / 10)),
        );
        const buildRow = (instant, n) => sql`(${n}, ${instant}, ${sql.date(instant)}, ${sql.timestamp(instant)})`;
        const query = sql`
          SELECT instant, day, clock, instant AT TIME ZONE ${timezone} shown, round(to_unixtime(instant) * 1000) millis,
                 MAP(ARRAY[day], ARRAY[CAST(ROW(ARRAY[clock, NULL]) AS row(a array(timestamp)))]) deep
          FROM (VALUES ${sql.join(instants.map(buildRow))}) t (n, instant, day, clock) ORDER BY n`;
        const expected = instants.map((instant) => ({
          instant: instant,
          day: new Date(Math.floor(instant / DAY_MS) * DAY_MS),
          clock: instant,
          shown: instant,
          millis: instant.getTime(),
          deep: { [instant.toISOString().slice(0, 10)]: { a: [instant, null] } },
        }));
        const zonedClient = new Client({ ...options, timezone, dates: 'date' });
        assert.deepEqual((await zonedClient.query(query)).rows, expected, `${process.env.TZ}, ${timezone}`);
      }
    }
  });

  test('are correct throughout a large streamed result', async () => {
    const query = `SELECT t, from_unixtime(t, 'America/Vancouver') moment, IF(t % 3 > 0, shipdate) day, CAST(shipdate AS varchar) spelled
      FROM (SELECT shipdate, 1700049600 + orderkey % 2000 * 86400 + linenumber t FROM lineitem)`;
    const rows = await readObjects(client, { query, dates: 'date' });
    const isCorrectRow = ({ t, moment, day, spelled: dateText }) =>
      +moment === t * 1000 && (t % 3 ? +day === Date.parse(dateText) : day === null);
    assert.deepEqual([rows.length, rows.filter((row) => !isCorrectRow(row))], [60_175, []]);
  });

  test('do not affect wire values, times or parsers, and are truncated to milliseconds', async () => {
    const dateClient = client.with({ dates: 'date' });
    const query = `SELECT DATE '2027-01-31' d, TIME '01:02:03.000' t, TIMESTAMP '1969-12-31 23:59:59.999${isTrino ? '999999999' : ''} Europe/Paris' z`;
    assert.deepEqual((await dateClient.query(query, { parsers: { date: (text) => `on ${text}` } })).rows, [
      { d: 'on 2027-01-31', t: '01:02:03.000', z: new Date(-3_600_001) },
    ]);
    assert.equal((await readObjects(dateClient, { query }))[0].d, '2027-01-31');
  });

  test('that JavaScript cannot represent cause an error with the row and column', async () => {
    const cases = {
      "DATE '2027-01-31', date_add('year', 300000, DATE '2027-01-31')": /^row 2, column "c".*outside the years/,
      "TIMESTAMP '2020-11-01 01:30:00 America/Los_Angeles'": /^row 1, column "c".*is ambiguous/,
    };
    for (const [values, message] of Object.entries(cases)) {
      await assert.rejects(client.query(`SELECT * FROM (VALUES ${values}) t (c)`, { dates: 'date' }), {
        code: 'UNREPRESENTABLE_VALUE',
        message,
      });
    }
  });

  test('Temporal values round-trip as parameters and through insert', async (t) => {
    const digits = isTrino ? '123456789' : '123';
    const values = [
      Temporal.PlainDate.from('+012020-01-31'),
      Temporal.PlainTime.from(`01:02:03.${digits}`),
      Temporal.PlainDateTime.from(`1969-12-31T23:59:59.${digits}`),
      Temporal.ZonedDateTime.from(`2020-07-01T12:00:00.${digits}[America/Los_Angeles]`),
      Temporal.ZonedDateTime.from('2020-07-01T12:00:00[+05:30]'),
    ];
    const formatValues = (row) => row.map((value) => `${value[Symbol.toStringTag]} ${value}`);
    for (const timezone of SESSION_ZONES) {
      const queryFirstRow = async (query) =>
        (await client.query(query, { dates: 'temporal', rowMode: 'array', timezone })).rows[0];
      const query = sql`SELECT ${sql.join(values.map((value, index) => sql`${value} AS ${sql.identifier(`c${index}`)}`))}`;
      assert.deepEqual(formatValues(await queryFirstRow(query)), formatValues(values));
      const table = await createTable(t, client, `AS ${sql.render(query)} WITH NO DATA`);
      await client.insert({ table, columns: values.map((_, index) => `c${index}`), rows: [values], timezone });
      assert.deepEqual(formatValues(await queryFirstRow(`TABLE ${table}`)), formatValues(values));
    }
  });

  test('a Temporal value keeps its instant in an ambiguous hour, and never loses precision', async (t) => {
    const ambiguousTimes = ['-07:00', '-08:00'].map((offset) =>
      Temporal.ZonedDateTime.from(`2020-11-01T01:30${offset}[America/Los_Angeles]`),
    );
    const expectedRows = ambiguousTimes.map((dateTime) => [dateTime.epochMilliseconds / 1000]);
    const queryRows = async (query, overrides) => (await client.query(query, { rowMode: 'array', ...overrides })).rows;
    const table = await createTable(t, client, '(moment timestamp with time zone)');
    await client.insert({ table, rows: ambiguousTimes.map((moment) => ({ moment })) });
    assert.deepEqual(await queryRows(`SELECT to_unixtime(moment) FROM ${table} ORDER BY 1`), expectedRows);
    assert.deepEqual(
      await queryRows(sql`VALUES to_unixtime(${ambiguousTimes[0]}), to_unixtime(${ambiguousTimes[1].toInstant()})`),
      expectedRows,
    );
    const durations = ['-P1Y2M', 'P1W2DT25H0.5S'].map(Temporal.Duration.from);
    assert.deepEqual(await queryRows(sql`SELECT ${sql.list(durations)}`), [['-1-2', '10 01:00:00.500']]);
    await assert.rejects(
      isTrino
        ? queryRows("SELECT TIME '01:02:03.123456789012'", { dates: 'temporal' })
        : queryRows(sql`SELECT ${Temporal.PlainDateTime.from('2027-01-31T00:00:00.123456')}`),
      isTrino ? /more digits than Temporal/ : /Unknown type: timestamp\(6\)/i,
    );
  });
});
