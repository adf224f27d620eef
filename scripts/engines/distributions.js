// The source of each engine. `install` returns the engine's `home` directory and the path of its `java` executable.
const fs = require('node:fs');
const path = require('node:path');
const { installCondaEnvironment } = require('../conda');
const { installServerArchive, installServerFromJars } = require('../maven');

const TRINO_MAIN = 'io.trino.server.TrinoServer';
const PRESTO_MAIN = 'com.facebook.presto.server.PrestoServer';

const getJavaPath = (prefix) => path.join(prefix, 'bin/java');
const installJava = (version) => getJavaPath(installCondaEnvironment(`java-${version}`, `openjdk=${version}`));

function installFromConda(product, version) {
  const prefix = installCondaEnvironment(`${product}-${version}`, `${product}-server=${version}`);
  return { home: path.join(prefix, `opt/${product}-server`), java: getJavaPath(prefix) };
}

const TRINO_434 = { main: TRINO_MAIN, install: () => installFromConda('trino', '434') };
const PRESTO_284 = { main: PRESTO_MAIN, install: () => installFromConda('presto', '0.284') };

const TRINO_476 = {
  main: TRINO_MAIN,
  options: ['--add-modules=jdk.incubator.vector', '--enable-native-access=ALL-UNNAMED'],
  install: () => ({ home: installServerArchive('io.trino', 'trino-server', '476'), java: installJava(25) }),
};
const PRESTO_287 = {
  main: PRESTO_MAIN,
  install: () => ({
    home: installServerArchive('com.facebook.presto', 'presto-server', '0.287'),
    java: installJava(8),
  }),
};
const TRINO_368 = {
  main: TRINO_MAIN,
  install: () => ({ home: installServerArchive('io.trino', 'trino-server', '368'), java: installJava(11) }),
};

/** Installs a server with only the given connectors, for a release whose archive cannot be downloaded. */
function installFromJars(group, product, version, connectors) {
  const artifactsByDirectory = { lib: `${product}-main` };
  for (const connector of connectors) artifactsByDirectory[`plugin/${connector}`] = `${product}-${connector}`;
  const home = installServerFromJars(
    [group.slice(3), version, ...connectors].join('-'),
    { group, version, root: `${product}-root` },
    artifactsByDirectory,
  );
  for (const connector of connectors) {
    // The plugin's jar has no service descriptor for its class.
    const servicesDirectory = path.join(home, `plugin/${connector}/classes/META-INF/services`);
    const className = `${group}.plugin.${connector}.${connector[0].toUpperCase()}${connector.slice(1)}Plugin`;
    fs.mkdirSync(servicesDirectory, { recursive: true });
    fs.writeFileSync(path.join(servicesDirectory, `${group}.spi.Plugin`), className);
  }
  return home;
}

const PRESTOSQL_332 = {
  main: 'io.prestosql.server.PrestoServer',
  install: () => ({ home: installFromJars('io.prestosql', 'presto', '332', ['tpch']), java: installJava(11) }),
};
const TRINO_483 = {
  main: path.join(__dirname, 'Trino483.java'),
  options: TRINO_476.options,
  install: () => ({ home: installFromJars('io.trino', 'trino', '483', ['tpch', 'memory']), java: installJava(25) }),
};

module.exports = { PRESTO_284, PRESTO_287, PRESTOSQL_332, TRINO_368, TRINO_434, TRINO_476, TRINO_483, installJava };
