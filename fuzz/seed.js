// Writes the seed corpus of each fuzz target.
const fs = require('node:fs');
const path = require('node:path');
const {
  encodeArrayBlock,
  encodeBlock,
  encodeInt32s,
  encodeLongBlock,
  encodeMapBlock,
  encodePage,
  encodeRowBlock,
  encodeVarcharBlock,
} = require('../__test__/support/binary-pages');
const { encodeRawZstdFrame } = require('../__test__/support/spooling');

const VALUES_BY_TYPE = {
  bigint: -12,
  'decimal(5, 2)': '-1.50',
  real: 'NaN',
  'char(3)': 'é"\n',
  varbinary: 'AP8=',
  json: '{"2":[1.5e3,null],"1":"x"}',
  date: '+12020-01-31',
  'time(9)': '01:02:03.123456789',
  'timestamp(3) with time zone': '2020-01-31 01:02:03.456 Europe/Paris',
  'map(double, array(boolean))': { '1.0E7': [true, null] },
  'row("a ""b" integer, interval day to second, array(tinyint))': '[ 1, "2 03:04:05.678", "[ 1 ]" ]',
  BingTile: { x: 1 },
};
const buildResponse = (type, data) =>
  JSON.stringify({ id: 'q', columns: [{ name: 'c', type }], data, stats: { state: 'RUNNING' } });
const buildInlineResponse = (encoding, bytes, uncompressedSize) =>
  buildResponse('bigint', {
    encoding,
    segments: [{ type: 'inline', data: bytes.toString('base64'), metadata: { uncompressedSize } }],
  });
const encodeRawLz4Block = (bytes) =>
  Buffer.concat([bytes.length < 15 ? Buffer.of(bytes.length << 4) : Buffer.of(0xf0, bytes.length - 15), bytes]);
const rowsJson = Buffer.from('[[1],[2]]');

const encodeFixedWidthBlock = (name, width) =>
  encodeBlock(`${name}_ARRAY`, 2, Buffer.of(1, 0x40), Buffer.alloc(width, 7));
const textBlock = encodeVarcharBlock(Buffer.from('é'));
const BLOCKS = [
  encodeLongBlock(1, 2),
  encodeFixedWidthBlock('INT', 4),
  encodeFixedWidthBlock('BYTE', 1),
  encodeFixedWidthBlock('LONG', 8),
  encodeFixedWidthBlock('INT128', 16),
  encodeBlock('RLE', 2, textBlock),
  encodeBlock('DICTIONARY', 2, encodeLongBlock(5), encodeInt32s(0, 0), Buffer.alloc(24)),
  encodeArrayBlock(encodeLongBlock(1, 2, 3), [0, 0, 3], Buffer.of(1, 0x80)),
  encodeMapBlock(encodeLongBlock(1), textBlock, [0, 1, 1]),
  encodeRowBlock([encodeLongBlock(1), textBlock], [0, 1, 1], Buffer.of(1, 0x40)),
  encodeArrayBlock(
    encodeRowBlock(
      [
        encodeMapBlock(
          textBlock,
          encodeArrayBlock(encodeBlock('RLE', 3, encodeFixedWidthBlock('INT', 4)), [0, 3]),
          [0, 1],
        ),
        encodeLongBlock(1),
      ],
      [0, 1],
    ),
    [0, 1, 1],
  ),
];
const binaryPages = BLOCKS.flatMap((column) => [
  encodePage(2, column),
  encodePage(2, column, { markers: 1, compress: encodeRawLz4Block }),
]);

const CORPUS = {
  types: Object.keys(VALUES_BY_TYPE),
  page: [
    ...Object.entries(VALUES_BY_TYPE).map(([type, value]) => buildResponse(type, [[value], [null]])),
    buildInlineResponse('json', rowsJson),
    buildInlineResponse('json+zstd', encodeRawZstdFrame(rowsJson), rowsJson.length),
    buildInlineResponse('json+lz4', encodeRawLz4Block(rowsJson), rowsJson.length),
  ],
  load: [
    '{"a":1,"b":"1.5e2","f":"2027-01-31T01:02:03+05","i":{"x":[1.5]},"j":{"12151fd2-7586-11e9-8f9e-2a86e4085a59":[["AP8=",true]]}}',
    'Title\n\na;b;c;d;e;f;g;h;i\n1.234;1,5;NaN;="007";3/5/2027;25 Mar 2027 2:30 PM;1:02 AM;-1 02:03:04.5;"[""é""]"\r\n;;;;;;;;',
    '1,"1,234.5",1e-7,"a""b",20270131,2027-01-31 01:02:03 Europe/Paris,01:02:03.4,0 00:00:00,null,{}\n',
  ],
  binary: binaryPages.flatMap((base64Page) =>
    Array.from({ length: 20 }, (_, type) => Buffer.concat([Buffer.of(type), Buffer.from(base64Page, 'base64')])),
  ),
};

for (const [target, inputs] of Object.entries(CORPUS)) {
  const directory = path.join(__dirname, 'corpus', target);
  fs.mkdirSync(directory, { recursive: true });
  inputs.forEach((input, index) => {
    for (let format = 0; format < 8; format++)
      fs.writeFileSync(
        path.join(directory, `seed-${index}-${format}`),
        Buffer.concat([Buffer.of(format), Buffer.from(input)]),
      );
  });
}
