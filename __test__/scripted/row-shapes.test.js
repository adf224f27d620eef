// Rows of any width and nesting are built as `JSON.parse` reads them.
const assert = require('node:assert/strict');
const { test } = require('node:test');
const { startMockCoordinator } = require('../support/coordinator');
const { createRange, createRng, generateSpecialText, runInChildProcess } = require('../support/helpers');

const SPECIAL_NAMES = ['__proto__', 'constructor', '7', '"]=process.exit(3);["'];
const getFieldName = (index) => SPECIAL_NAMES[index] ?? `c${index}`;
const createObject = (values) => Object.fromEntries(values.map((value, index) => [getFieldName(index), value]));

/** Returns a random type and `generatePair`, which returns a value of that type as [wire value, expected value]. */
function generateType(rng, depth, width = 1 + rng.nextInt(3)) {
  const createScalarType = (type, generateValue) => ({
    type,
    generatePair: () => {
      const value = generateValue();
      return [value, value];
    },
  });
  // `collectItems` builds the container from the wire values of its items, and again from their expected values.
  const createContainerType = (formatType, collectItems) => {
    const itemType = generateType(rng, depth - 1);
    return {
      type: formatType(itemType.type),
      generatePair: () => {
        const pairs = rng.nextArray(2, itemType.generatePair);
        return [collectItems(pairs.map(([wireValue]) => wireValue)), collectItems(pairs.map(([, value]) => value))];
      },
    };
  };
  const typeGenerators = [
    () => createScalarType('bigint', () => rng.nextInt(2 ** rng.pick([5, 27]))),
    () => createScalarType('bigint', () => -rng.nextInt(2 ** 40) - 1),
    () => createScalarType('double', () => rng.nextInt(1000) / 8),
    () => createScalarType('boolean', () => rng.nextBoolean(0.5)),
    () => createScalarType('varchar', () => rng.pick(['', 'é', 'code'])),
    () => createScalarType('varchar', () => generateSpecialText(rng).repeat(2)),
    () => ({
      type: 'json',
      generatePair: () => {
        const value = [generateSpecialText(rng), { a: 1.5 }];
        return [JSON.stringify(value), value];
      },
    }),
    () =>
      createContainerType(
        (itemType) => `array(${itemType})`,
        (items) => items,
      ),
    () => createContainerType((itemType) => `map(varchar, ${itemType})`, createObject),
    () => generateRowType(rng, depth - 1, width),
  ];
  const { type, generatePair } = rng.pick(depth > 0 ? typeGenerators : typeGenerators.slice(0, -3))();
  const nullProbability = rng.pick([0, 0.01, 0.9]);
  return { type, generatePair: () => (rng.nextBoolean(nullProbability) ? [null, null] : generatePair()) };
}

function generateRowType(rng, depth, width) {
  const fields = createRange(width).map(() => generateType(rng, depth));
  const columns = fields.map(({ type }, index) => ({ name: getFieldName(index), type }));
  return {
    columns,
    type: `row(${columns.map(({ name, type }) => `"${name.replaceAll('"', '""')}" ${type}`)})`,
    generatePair: () => {
      const pairs = fields.map((field) => field.generatePair());
      return [pairs.map(([wireValue]) => wireValue), createObject(pairs.map(([, value]) => value))];
    },
  };
}

for (const [width, isNested] of [[12], [64], [65], [200], [70, true]]) {
  test(`${width} ${isNested ? 'fields' : 'columns'} of random types, with code generation and without`, async (t) => {
    const row = generateRowType(createRng(width), 2, width);
    const pairs = createRange(600).map(() => row.generatePair());
    const columns = isNested ? [{ name: 'r', type: row.type }] : row.columns;
    const server = await startMockCoordinator(
      t,
      [{ data: pairs.map(([wireValue]) => (isNested ? [wireValue] : wireValue)) }],
      {
        columns,
      },
    );
    const expected = pairs.map(([, value]) => (isNested ? { r: value } : value));
    const main = async ({ Client }, url) => {
      const readRows = async (rowMode) => (await new Client(url).query({ query: 'SELECT', rowMode })).rows;
      return [await readRows('object'), await readRows('array')];
    };
    for (const flags of [[], ['--disallow-code-generation-from-strings']]) {
      const { value } = await runInChildProcess(main, server.url, { flags });
      assert.deepEqual(value, [expected, expected.map((object) => columns.map(({ name }) => object[name]))]);
    }
  });
}
