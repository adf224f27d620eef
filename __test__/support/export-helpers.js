// Shared by the tests of `export`.
const fs = require('node:fs');

const parseJsonLines = (text) =>
  String(text)
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line));

const KEYED_COLUMN_OPTIONS = {
  columns: [
    { name: 'key', type: 'varchar' },
    { name: 'n', type: 'bigint' },
  ],
};

const readStoreTexts = async (store) =>
  Object.fromEntries([...(await store.readFiles())].map(([name, bytes]) => [name, String(bytes)]));

/** Returns the text of each file under `directory` and the target of each symlink, by relative path. */
function readDirectoryContents(directory, prefix = '') {
  const entries = fs.readdirSync(directory, { withFileTypes: true }).flatMap((entry) => {
    const path = `${directory}/${entry.name}`;
    const name = prefix + entry.name;
    if (entry.isDirectory()) return Object.entries(readDirectoryContents(path, `${name}/`));
    return [[name, entry.isSymbolicLink() ? `-> ${fs.readlinkSync(path)}` : fs.readFileSync(path, 'utf8')]];
  });
  return Object.fromEntries(entries);
}

/** Collects the message of each PrestoWarning until the test ends. */
function captureWarnings(t) {
  const messages = [];
  t.mock.method(process, 'emitWarning', (warning) => {
    if (warning.name === 'PrestoWarning') messages.push(warning.message);
  });
  return messages;
}

module.exports = { KEYED_COLUMN_OPTIONS, readDirectoryContents, parseJsonLines, readStoreTexts, captureWarnings };
