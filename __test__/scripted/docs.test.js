// The links between the documents lead to existing files and headings.
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const { assertAtLeast } = require('../support/assertions');
const { PACKAGE_ROOT } = require('../support/helpers');

function listAnchors(file) {
  const headings = fs.readFileSync(file, 'utf8').matchAll(/^#+ (.*)/gm);
  return [...headings].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );
}

test('every relative link has a target', () => {
  const links = fs.globSync(['*.md', '{docs,examples}/*.md'], { cwd: PACKAGE_ROOT }).flatMap((page) => {
    const file = path.join(PACKAGE_ROOT, page);
    const matches = fs.readFileSync(file, 'utf8').matchAll(/]\((?!http)([^#)]*)#?([^)]*)\)/g);
    return [...matches].map(([, name, anchor]) => ({
      page,
      target: name ? path.resolve(file, '..', name) : file,
      anchor,
    }));
  });
  assertAtLeast(links.length, 100, 'link count');
  const hasTarget = ({ target, anchor }) => fs.existsSync(target) && (!anchor || listAnchors(target).includes(anchor));
  assert.deepEqual(
    links.filter((link) => !hasTarget(link)),
    [],
  );
});
