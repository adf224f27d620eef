// Differential tests: 1.0.15 and this package read the same results.
const assert = require('node:assert/strict');
const { test } = require('node:test');
const { createRawJson, startMockCoordinator } = require('../support/coordinator');
const { createRng, generateDouble, generateSpecialText } = require('../support/helpers');
const { assertSameAsV1 } = require('../support/v1-comparison');

/** Formats a double as Java does. */
function formatJavaDouble(value) {
  if (!Number.isFinite(value)) return `"${value}"`;
  if (Object.is(value, -0)) return '-0.0';
  const isPlain = value === 0 || (Math.abs(value) >= 1e-3 && Math.abs(value) < 1e7);
  const [digits, exponent] = (isPlain ? String(value) : value.toExponential()).split('e');
  return `${digits}${digits.includes('.') ? '' : '.0'}${exponent ? `E${Number(exponent)}` : ''}`;
}

/** Returns a random type and `generateJson`, which returns a value of that type as JSON text. */
function generateType(rng, depth, isStringified) {
  const stringifyWithEscapes = (text) =>
    JSON.stringify(text).replace(
      /[\ud800-\udfffé]/g,
      (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
    );
  const generateString = () => rng.pick([JSON.stringify, stringifyWithEscapes])(generateSpecialText(rng));
  const generateChildType = () => generateType(rng, depth + 1, isStringified);
  const encodeContainer = (json) => (isStringified ? JSON.stringify(json) : json);
  const generateObject = (generateValue) => {
    const keys = new Set(
      rng.nextArray(4, () =>
        rng.pick(['0', '7', '10', '01', '-1', '4294967294', '4294967295', '__proto__', generateSpecialText(rng)]),
      ),
    );
    return `{${[...keys].map((key) => `${JSON.stringify(key)} : ${generateValue()}`)}}`;
  };
  const scalars = [
    () => ['boolean', () => String(rng.nextBoolean(0.5))],
    () => ['integer', () => String(rng.nextInt(2 ** 32) - 2 ** 31)],
    () => ['bigint', () => String(rng.pick([1, -1]) * rng.nextInt(2 ** rng.nextInt(54)) + 0)],
    () => ['double', () => formatJavaDouble(generateDouble(rng))],
    () => ['varchar(20)', generateString],
    () => ['decimal(5, 2)', () => '"1.50"'],
    () => [
      'BingTile',
      () =>
        rng.pick([generateString, () => '1.0E7', () => 'true', () => generateObject(() => '[1, -0.0, 2.50, {}]')])(),
    ],
  ];
  const containers = [
    () => {
      const item = generateChildType();
      return [`array(${item.type})`, () => encodeContainer(`[ ${rng.nextArray(3, item.generateJson)} ]`)];
    },
    () => {
      const item = generateChildType();
      return [`map(varchar, ${item.type})`, () => encodeContainer(generateObject(item.generateJson))];
    },
    () => {
      const first = generateChildType();
      const second = generateChildType();
      return [
        `row("a b" ${first.type}, ${second.type})`,
        () => encodeContainer(`[${first.generateJson()},${second.generateJson()}]`),
      ];
    },
  ];
  const [type, generateNonNullJson] = rng.pick(depth < 3 ? [...scalars, ...containers] : scalars)();
  return { type, generateJson: () => (rng.nextBoolean(0.15) ? 'null' : generateNonNullJson()) };
}

test('generated pages produce the same output and event order as 1.0.15', async (t) => {
  for (let seed = 1; seed <= 150; seed++) {
    const rng = createRng(seed);
    const types = [0, ...rng.nextArray(5, () => 0)].map(() => generateType(rng, 0, seed % 3 === 0));
    const columns = types.map(({ type }, index) => ({
      name: rng.pick(['a', 'a', `${generateSpecialText(rng)}${index}`]),
      type,
    }));
    const generateRow = () => `[${types.map(({ generateJson }) => generateJson())}]`;
    const generatePage = (state) => ({
      state,
      data: rng.nextBoolean(0.6)
        ? createRawJson(`[${[generateRow(), ...rng.nextArray(seed % 10 ? 5 : 3000, generateRow)]}]`)
        : undefined,
    });
    const pages = [
      ...rng.nextArray(2, () => ({
        state: rng.pick(['WAITING_FOR_PREREQUISITES', 'QUEUED', 'PLANNING']),
        columns: undefined,
      })),
      ...rng.nextArray(3, () => generatePage('RUNNING')),
      ...rng.nextArray(1, () => generatePage('FINISHING')),
      ...rng.nextArray(2, () => generatePage('FINISHED')),
      generatePage('FINISHED'),
    ];
    const server = await startMockCoordinator(t, pages, { columns });
    await assertSameAsV1({ host: '127.0.0.1', port: server.port, user: 'alice' }, `seed ${seed}`, (actual, expected) =>
      assert.deepEqual(actual.events, expected.events, `seed ${seed}`),
    );
  }
});
