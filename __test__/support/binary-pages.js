// Encodes single-column pages in PrestoDB's binary format.
const { startMockCoordinator } = require('./coordinator');

const encodeInt32s = (...values) => Buffer.from(Int32Array.from(values).buffer);
const encodeBlock = (name, positionCount, ...rest) =>
  Buffer.concat([encodeInt32s(name.length), Buffer.from(name), encodeInt32s(positionCount), ...rest]);
const encodeLongBlock = (...values) =>
  encodeBlock('LONG_ARRAY', values.length, Buffer.of(0), Buffer.from(BigInt64Array.from(values, BigInt).buffer));
const encodeVarcharBlock = (bytes) =>
  encodeBlock('VARIABLE_WIDTH', 1, encodeInt32s(bytes.length), Buffer.of(0), encodeInt32s(bytes.length), bytes);

/** Encodes an array, map or row block. `childParts` are the child blocks with the fields that precede and follow them. */
const encodeNestedBlock = (name, childParts, offsets, nulls = Buffer.of(0)) =>
  Buffer.concat([
    encodeInt32s(name.length),
    Buffer.from(name),
    ...childParts,
    encodeInt32s(offsets.length - 1, ...offsets),
    nulls,
  ]);
const encodeArrayBlock = (items, ...rest) => encodeNestedBlock('ARRAY', [items], ...rest);
const encodeMapBlock = (keys, values, ...rest) => encodeNestedBlock('MAP', [keys, values, encodeInt32s(-1)], ...rest);
const encodeRowBlock = (fields, ...rest) => encodeNestedBlock('ROW', [encodeInt32s(fields.length), ...fields], ...rest);

function encodePage(rowCount, column, { markers = 0, compress = (bytes) => bytes, maxLength = Infinity } = {}) {
  const payload = Buffer.concat([encodeInt32s(1), column]);
  const compressedPayload = compress(payload);
  return Buffer.concat([
    encodeInt32s(rowCount),
    Buffer.of(markers),
    encodeInt32s(payload.length, compressedPayload.length),
    Buffer.alloc(8),
    compressedPayload,
  ])
    .subarray(0, maxLength)
    .toString('base64');
}

const startBinaryCoordinator = (t, pages, type = 'bigint') =>
  startMockCoordinator(t, [{}, { binaryData: pages }], { columns: [{ name: 'n', type }], prestodb: true });

module.exports = {
  encodeArrayBlock,
  encodeBlock,
  encodeInt32s,
  encodeLongBlock,
  encodeMapBlock,
  encodePage,
  encodeRowBlock,
  startBinaryCoordinator,
  encodeVarcharBlock,
};
