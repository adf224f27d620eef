// Starts and stops real engines on loopback. Each engine runs in its own directory in the cache.
const { spawn } = require('node:child_process');
const { once } = require('node:events');
const fs = require('node:fs');
const net = require('node:net');
const path = require('node:path');
const { setTimeout: sleep } = require('node:timers/promises');
const { CACHE } = require('../cache');
const { MavenUnavailableError } = require('../maven');
const { CLIENT_TIMEOUT_SECONDS, PROFILES } = require('./profiles');

const START_TIMEOUT_MS = 300_000;
const TEST_JVM_OPTIONS = [
  // A test run is too short to benefit from the optimizing compiler, which would compete with the tests for a core.
  '-XX:TieredStopAtLevel=1',
  '-XX:ReservedCodeCacheSize=256m',
  // Each query generates classes. By default, each is verified, and their growth causes full collections.
  '-XX:+UnlockDiagnosticVMOptions',
  '-XX:-BytecodeVerificationRemote',
  '-XX:MetaspaceSize=1G',
  '-XX:+UseSerialGC',
  '-XX:+UseTransparentHugePages',
  '-Xms2G',
];
const getRunDirectory = (name) => path.join(CACHE, 'run', name);

async function findFreePort() {
  const server = net.createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

function writeConfiguration({ catalogs, plugins = [], config, files }, home, { dir, port }) {
  const formatProperties = (entries) =>
    Object.entries(entries)
      .map(([key, value]) => `${key}=${value}\n`)
      .join('');
  const writeConfigFile = (name, content) =>
    fs.writeFileSync(path.join(dir, 'etc', name), typeof content === 'string' ? content : formatProperties(content));
  fs.mkdirSync(path.join(dir, 'etc/catalog'), { recursive: true });
  fs.mkdirSync(path.join(dir, 'plugin'));
  // Loading only the plugins in use reduces the startup time from minutes to seconds.
  const connectors = Object.entries(catalogs).map(([name, settings]) => settings['connector.name'] ?? name);
  for (const plugin of new Set([...connectors.map((name) => name.replace('_', '-')), ...plugins])) {
    fs.symlinkSync(path.join(home, 'plugin', plugin), path.join(dir, 'plugin', plugin));
  }
  for (const [name, settings] of Object.entries(catalogs)) {
    writeConfigFile(`catalog/${name}.properties`, { 'connector.name': name, ...settings });
  }
  for (const [name, text] of Object.entries(files ?? {})) writeConfigFile(name, text);
  writeConfigFile('config.properties', {
    coordinator: true,
    'node-scheduler.include-coordinator': true,
    'http-server.http.port': port,
    'http-server.log.enabled': false,
    'discovery.uri': `http://127.0.0.1:${port}`,
    'node.environment': 'test',
    'node.id': 'coordinator',
    'node.internal-address': '127.0.0.1',
    'node.bind-ip': '127.0.0.1',
    'plugin.dir': path.join(dir, 'plugin'),
    'query.client.timeout': `${CLIENT_TIMEOUT_SECONDS}s`,
    ...config,
  });
}

/** An engine reports that it has started shortly before it can schedule a table scan, so this probes with a scan. */
async function canScanTables(url) {
  const headers = { [`X-${await detectDialect(url)}-User`]: 'probe' };
  const body = 'SELECT count(*) FROM tpch.tiny.nation';
  let page = await (await fetch(`${url}/v1/statement`, { method: 'POST', headers, body })).json();
  while (page.nextUri) page = await (await fetch(page.nextUri, { headers })).json();
  return !page.error;
}

async function detectDialect(url) {
  const info = await (await fetch(`${url}/v1/info`)).json();
  if (info.starting) throw new Error(`the engine at ${url} is still starting`);
  return parseInt(info.nodeVersion.version) > 350 ? 'Trino' : 'Presto';
}

/** Returns `{ name, pid, dir, port, httpsPort, url, servicePorts }` for the engine `name`, if its process exists. */
function readEngineRecord(name) {
  try {
    const engine = JSON.parse(fs.readFileSync(path.join(getRunDirectory(name), 'engine.json'), 'utf8'));
    process.kill(engine.pid, 0);
    return engine;
  } catch {
    return undefined;
  }
}

/** Returns the engine `name` if it responds. After a reboot, its recorded pid may belong to another process. */
async function findEngine(name) {
  const engine = readEngineRecord(name);
  if (!engine) return undefined;
  try {
    await detectDialect(engine.url);
    return engine;
  } catch {
    return undefined;
  }
}

/** Starts the engine `name` unless it is running. `started` is true if this call started the engine. */
async function startEngine(name, profile = PROFILES[name]) {
  const runningEngine = await findEngine(name);
  if (runningEngine) return { ...runningEngine, started: false };

  const { install, main, options: engineJvmOptions = [] } = profile.engine;
  const { home, java: program } = install();
  const [port, httpsPort, ...servicePorts] = await Promise.all(Array.from({ length: 4 }, findFreePort));
  const engine = { name, dir: getRunDirectory(name), port, httpsPort, url: `http://127.0.0.1:${port}`, servicePorts };
  fs.rmSync(engine.dir, { recursive: true, force: true });
  const configuration = profile.configure(engine);
  writeConfiguration(configuration, home, engine);

  const logFile = path.join(engine.dir, 'server.log');
  const spawnDetached = ({ program, args, env, cwd = engine.dir }) => {
    const logDescriptor = fs.openSync(logFile, 'a');
    const child = spawn(program, args, {
      cwd,
      env: { ...process.env, ...env },
      detached: true,
      stdio: ['ignore', logDescriptor, logDescriptor],
    });
    fs.closeSync(logDescriptor);
    child.unref();
    return child;
  };
  // The services listen long before the JVM has started, so there is no need to wait for them.
  engine.servicePids = (configuration.services ?? []).map((service) => spawnDetached(service).pid);
  const jvmOptions = [
    '-Xmx4G',
    '-Djdk.attach.allowAttachSelf=true',
    '-Duser.timezone=UTC',
    '-Dfile.encoding=UTF-8',
    ...engineJvmOptions,
    ...(profile.isForBenchmark ? [] : TEST_JVM_OPTIONS),
  ];
  const spawnEngineNode = (...overrides) =>
    spawnDetached({
      program,
      args: [...jvmOptions, ...overrides, '-cp', `${home}/lib/*`, '-Dconfig=etc/config.properties', main],
      env: { AWS_EC2_METADATA_DISABLED: 'true' },
    });
  if (configuration.workerPort) {
    const workerOptions = [
      '-Dcoordinator=false',
      '-Dnode.id=worker',
      `-Dhttp-server.http.port=${configuration.workerPort}`,
    ];
    engine.servicePids.push(spawnEngineNode(...workerOptions).pid);
  }
  const coordinatorProcess = spawnEngineNode();
  engine.pid = coordinatorProcess.pid;
  fs.writeFileSync(path.join(engine.dir, 'engine.json'), JSON.stringify(engine));

  const deadline = Date.now() + START_TIMEOUT_MS;
  while (!(await canScanTables(engine.url).catch(() => false))) {
    if (coordinatorProcess.exitCode !== null || Date.now() > deadline) {
      stopEngine(engine);
      throw new Error(`${name} did not start; see ${logFile}`);
    }
    await sleep(200);
  }
  return { ...engine, started: true };
}

function stopEngine(engine) {
  for (const pid of [engine.pid, ...(engine.servicePids ?? [])]) {
    try {
      process.kill(pid, 'SIGKILL');
    } catch {
      // The process has already exited.
    }
  }
  // Segments that were never acknowledged can take gigabytes.
  fs.rmSync(path.join(engine.dir, 'store'), { recursive: true, force: true, maxRetries: 5 });
  fs.rmSync(path.join(engine.dir, 'engine.json'));
}

/**
 * Starts the engines `names`, runs `callback`, then stops the engines that this call started.
 * Outside CI, an engine that Maven cannot download is skipped.
 */
async function runWithEngines(names, callback) {
  const engines = {};
  const stopStartedEngines = () => {
    for (const engine of Object.values(engines)) {
      if (engine.started) stopEngine(engine);
    }
  };
  const exitOnSignal = () => process.exit(130);
  process.once('exit', stopStartedEngines).once('SIGINT', exitOnSignal).once('SIGTERM', exitOnSignal);
  try {
    for (const name of names) {
      try {
        engines[name] = await startEngine(name);
      } catch (error) {
        if (!(error instanceof MavenUnavailableError) || process.env.CI === 'true') throw error;
        console.error(`\n*** THE SUITES THAT NEED ${name} WILL NOT RUN. ${error.message} ***\n`);
      }
    }
    return await callback(engines);
  } finally {
    process.off('exit', stopStartedEngines).off('SIGINT', exitOnSignal).off('SIGTERM', exitOnSignal);
    stopStartedEngines();
  }
}

module.exports = { findEngine, findFreePort, readEngineRecord, startEngine, stopEngine, runWithEngines };
