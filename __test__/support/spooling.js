// A mock coordinator and segment storage for Trino's spooling protocol.
const fs = require('node:fs');
const { createNumberPages, sendResponse, startHttpServer, startMockCoordinator } = require('./coordinator');
const { runPython } = require('./external-programs');

const SEGMENT_KEY = 'segment-key-0123456789';

/** Encodes up to 255 `bytes` as a zstd frame with one uncompressed block. */
function encodeRawZstdFrame(bytes) {
  const blockHeader = (bytes.length << 3) | 1;
  return Buffer.concat([
    Buffer.of(0x28, 0xb5, 0x2f, 0xfd, 0x20, bytes.length, blockHeader, blockHeader >> 8, 0),
    bytes,
  ]);
}

/** Compresses texts with Python's bindings of the reference libraries. */
async function compressTexts(encoding, texts, directory) {
  texts.forEach((text, index) => fs.writeFileSync(`${directory}/${index}`, text));
  const script = `
import lz4.block, sys, zstandard
for index in range(int(sys.argv[3])):
    data = open(f"{sys.argv[2]}/{index}", "rb").read()
    if sys.argv[1] == "json+lz4":
        data = lz4.block.compress(data, store_size=False)
    if sys.argv[1] == "json+zstd":
        data = zstandard.ZstdCompressor(write_checksum=True).compress(data)
    open(f"{sys.argv[2]}/{index}", "wb").write(data)
print("null")`;
  await runPython('-c', script, encoding, directory, String(texts.length));
  return texts.map((_, index) => fs.readFileSync(`${directory}/${index}`));
}

/**
 * Serves `segments`, each `{ text, rowCount, compressed, inline }`, with `segmentsPerPage` in each response.
 * A segment without `compressed` bytes is served uncompressed.
 * `interceptDownload(request, response, bytes)` returns true if it handled the storage request.
 */
async function startSpoolingCoordinator(
  t,
  encoding,
  segments,
  { segmentsPerPage = 2, interceptDownload, storageUrl, ...options } = {},
) {
  const getSegmentBytes = ({ text, compressed }) => compressed ?? Buffer.from(text);
  const storage = await startHttpServer(t, async (request, response) => {
    request.segment = Number(/\d+/.exec(request.url)[0]);
    if (request.headers.authorization || request.headers['x-sse-key'] !== SEGMENT_KEY)
      return sendResponse(response, 403);
    const bytes = getSegmentBytes(segments[request.segment]);
    if (await interceptDownload?.(request, response, bytes)) return;
    sendResponse(response, 200, bytes, { 'Content-Type': 'application/octet-stream' });
  });
  const acknowledgedIndexes = [];
  const interceptRequest = ({ url }, response) => {
    const match = /^\/v1\/spooled\/ack\/(\d+)/.exec(url);
    if (!match) return false;
    acknowledgedIndexes.push(Number(match[1]));
    return sendResponse(response, 200);
  };
  const pages = [];
  const server = await startMockCoordinator(t, pages, { ...options, interceptRequest });
  let rowOffset = 0;
  const descriptors = segments.map((segment, index) => {
    const bytes = getSegmentBytes(segment);
    const metadata = {
      rowOffset,
      rowsCount: segment.rowCount,
      segmentSize: bytes.length,
      uncompressedSize: segment.compressed && Buffer.byteLength(segment.text),
    };
    rowOffset += segment.rowCount;
    if (segment.inline) return { type: 'inline', data: bytes.toString('base64'), metadata };
    const uri = `${storageUrl ?? storage.url}/download/${index}?signature=signed-0123456789`;
    return {
      type: 'spooled',
      uri,
      ackUri: `${server.url}/v1/spooled/ack/${index}`,
      headers: { 'x-sse-key': [SEGMENT_KEY] },
      metadata,
    };
  });
  for (let index = 0; index < descriptors.length; index += segmentsPerPage)
    pages.push({ data: { encoding, segments: descriptors.slice(index, index + segmentsPerPage) } });
  pages.push({});
  return { ...server, storage, acknowledgedIndexes };
}

const createPlainSegments = (...rowCounts) =>
  createNumberPages(...rowCounts).map(({ data }) => ({ text: JSON.stringify(data), rowCount: data.length }));

module.exports = { SEGMENT_KEY, compressTexts, createPlainSegments, encodeRawZstdFrame, startSpoolingCoordinator };
