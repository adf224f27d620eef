// Imports follow the layer order in docs/architecture.md, and have no cycles.
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path').posix;
const { test } = require('node:test');
const { assertAtLeast } = require('../support/assertions');
const { PACKAGE_ROOT } = require('../support/helpers');

const readSource = (file) => fs.readFileSync(path.join(PACKAGE_ROOT, file), 'utf8');
const listFiles = (directory, extension) =>
  fs
    .readdirSync(path.join(PACKAGE_ROOT, directory), { recursive: true })
    .filter((name) => name.endsWith(extension))
    .map((name) => `${directory}/${name.replaceAll('\\', '/')}`);

function findTypeScriptImports(file, files) {
  const names = [...readSource(file).matchAll(/(?:from |require\()'(\.[^']*)'/g)].map(([, name]) =>
    path.join(path.dirname(file), name),
  );
  return files.filter((importedFile) => names.includes(importedFile));
}

/** Resolves each path in a `use` to the deepest module that it names. Ignores test modules. */
function findRustImports(file, files) {
  const modulePath = file.replace(/(\/mod|\/lib)?\.rs$/, '');
  const roots = { crate: 'src', self: modulePath, super: path.dirname(modulePath) };
  const uses = readSource(file)
    .split('#[cfg(test)]\nmod tests')[0]
    .matchAll(/\buse (crate|self|super)((?:::\w+)*)(?:::\{([^;]*)\})?;/g);
  return [...uses].flatMap(([, root, pathPrefix, items = '']) =>
    items.split(',').flatMap((item) => {
      let name = path.join(roots[root], ...pathPrefix.split('::'), item.trim());
      while (!files.includes(`${name}.rs`) && !files.includes(`${name}/mod.rs`) && name !== 'src')
        name = path.dirname(name);
      return files.filter(
        (importedFile) => importedFile !== file && [`${name}.rs`, `${name}/mod.rs`].includes(importedFile),
      );
    }),
  );
}

/** `layers` is ordered from top to bottom. The components of one layer must not import each other. */
function assertLayeredImports(files, findImports, layers) {
  const getComponent = (file) => file.split(/[/.]/)[1];
  const getLayerIndex = (file) => layers.findIndex((layer) => layer.split(' ').includes(getComponent(file)));
  const imports = new Map(files.map((file) => [file, findImports(file, files)]));
  assertAtLeast([...imports.values()].flat().length, 2 * files.length + 1, 'import count');
  const checkedFiles = new Set();
  const visitFile = (file, importChain) => {
    assert.ok(!importChain.includes(file), `import cycle: ${[...importChain, file].join(' -> ')}`);
    if (checkedFiles.has(file)) return;
    assert.ok(getLayerIndex(file) >= 0, `${file} is in no layer`);
    for (const importedFile of imports.get(file)) {
      assert.ok(
        getComponent(importedFile) === getComponent(file) || getLayerIndex(importedFile) > getLayerIndex(file),
        `${file} imports ${importedFile}`,
      );
      visitFile(importedFile, [...importChain, file]);
    }
    checkedFiles.add(file);
  };
  files.forEach((file) => visitFile(file, []));
}

test('imports in lib/ follow the layer order', () => {
  const layers = [
    'index cli kysely',
    'client',
    'load metadata',
    'statement query export insert',
    'job',
    'cursor',
    'rows',
    'options',
    'sql',
    'validation native peer-dependencies timers',
    'errors',
  ];
  assertLayeredImports(listFiles('lib', '.ts'), findTypeScriptImports, layers);
});

test('the command and the Kysely dialect use only the public API and lib/sql', () => {
  const files = listFiles('lib', '.ts');
  const consumers = [...listFiles('lib/cli', '.ts'), ...listFiles('lib/kysely', '.ts')];
  const imported = consumers.flatMap((file) => findTypeScriptImports(file, files));
  assert.deepEqual(
    imported.filter((file) => !/^lib\/(cli|kysely|sql)\//.test(file)),
    [],
  );
});

test('imports in src/ follow the layer order', () => {
  const layers = [
    'lib',
    'node',
    'query load',
    'export',
    'output',
    'encode',
    'decode transport',
    'protocol work',
    'error',
  ];
  assertLayeredImports(listFiles('src', '.rs'), findRustImports, layers);
});
