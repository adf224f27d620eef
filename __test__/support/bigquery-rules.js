// Checks a schema and JSON rows against the rules that BigQuery documents for loading.
const assert = require('node:assert/strict');
const { assertAtLeast, assertIncludes } = require('./assertions');

const DATE_PATTERN = '(?!0000)\\d{4}-\\d\\d-\\d\\d';
const TIME_PATTERN = '\\d\\d:\\d\\d:\\d\\d(\\.\\d{1,6})?';
const createMatcher = (pattern) => (value) => typeof value === 'string' && new RegExp(`^(${pattern})$`).test(value);

const TYPE_VALIDATORS = {
  BOOL: (value) => typeof value === 'boolean',
  INT64: (value) =>
    Number.isSafeInteger(value) ||
    (createMatcher('-?\\d+')(value) && BigInt.asIntN(64, BigInt(value)) === BigInt(value)),
  FLOAT64: (value) => typeof value === 'number' || createMatcher('NaN|-?Infinity')(value),
  NUMERIC: createMatcher('-?\\d{1,29}(\\.\\d{1,9})?'),
  BIGNUMERIC: createMatcher('-?\\d{1,38}(\\.\\d{1,38})?'),
  STRING: (value) => typeof value === 'string',
  BYTES: createMatcher('([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?'),
  JSON: () => true,
  DATE: createMatcher(DATE_PATTERN),
  TIME: createMatcher(TIME_PATTERN),
  DATETIME: createMatcher(`${DATE_PATTERN}[ T]${TIME_PATTERN}`),
  TIMESTAMP: createMatcher(`${DATE_PATTERN}[ T]${TIME_PATTERN}(Z| UTC|[-+]\\d\\d:\\d\\d)?`),
};

function checkSchema(fields) {
  assert.equal(
    new Set(fields.map(({ name }) => name.toLowerCase())).size,
    fields.length,
    'field names must be unique, ignoring case',
  );
  for (const { name, type, mode, fields: subfields } of fields) {
    assert.match(name, /^[a-z_]\w{0,299}$/i);
    assert.doesNotMatch(
      name,
      /^(_TABLE_|_FILE_|_PARTITION|_ROW_TIMESTAMP|__ROOT__|_COLIDENTIFIER|_CHANGE_(SEQUENCE_NUMBER|TYPE|TIMESTAMP))/i,
    );
    assertIncludes(['NULLABLE', 'REPEATED'], mode);
    if (type === 'RECORD') assertAtLeast(subfields.length, 1, `field count of ${name}`);
    else assertIncludes(Object.keys(TYPE_VALIDATORS), type);
    if (subfields) checkSchema(subfields);
  }
}

function checkRow(fields, row) {
  assert.deepEqual(
    Object.keys(row),
    fields.map(({ name }) => name),
  );
  for (const { name, type, mode, fields: subfields } of fields.filter(({ name }) => row[name] !== null)) {
    assert.ok(
      mode !== 'REPEATED' || Array.isArray(row[name]),
      `${name} is REPEATED, but has ${JSON.stringify(row[name])}`,
    );
    for (const value of mode === 'REPEATED' ? row[name] : [row[name]]) {
      assert.notEqual(value, null, `${name} contains NULL`);
      if (subfields) checkRow(subfields, value);
      else assert.ok(TYPE_VALIDATORS[type](value), `${name}: ${JSON.stringify(value)} is not a ${type}`);
    }
  }
}

module.exports = { checkRow, checkSchema };
