// The real engines that tests and benchmarks run against, and the configuration of each.
const crypto = require('node:crypto');
const fs = require('node:fs');
const path = require('node:path');
const { generateCertificates } = require('./certificates');
const distributions = require('./distributions');
const { S3_CREDENTIALS, configureKdc, configureMinio, configureOpenIdProvider } = require('./services');

const LOGIN = { user: 'alice', password: 'pässword' };
const JWT_SECRET = 'a secret that only these tests know, long enough for HS256';
// The minimum that the engines accept, so that any test fails if the client lets its query be abandoned.
const CLIENT_TIMEOUT_SECONDS = 5;
const SINGLE_SLOT_SOURCE = 'single-slot';

const CATALOGS = {
  tpch: {},
  tpch_standard: { 'connector.name': 'tpch', 'tpch.column-naming': 'STANDARD' },
  blackhole: {},
  memory: { 'memory.max-data-per-node': '2GB' },
};
// The default rules forbid impersonation, and so SET SESSION AUTHORIZATION.
const IMPERSONATION_FILES = { 'access-control.properties': { 'access-control.name': 'allow-all' } };

/** Configures TLS with a self-signed certificate, three authentication types, and both header dialects. */
function configureSecureEngine({ dir, httpsPort }) {
  const certificateDirectory = path.join(dir, 'certificates');
  generateCertificates(certificateDirectory);
  const readPem = (name) => fs.readFileSync(path.join(certificateDirectory, name), 'utf8');
  const salt = crypto.randomBytes(8);
  const hash = crypto.pbkdf2Sync(LOGIN.password, salt, 1000, 20, 'sha1');
  return {
    catalogs: { tpch: {} },
    plugins: ['password-authenticators'],
    config: {
      'protocol.v1.alternate-header-name': 'Presto',
      'http-server.https.enabled': true,
      'http-server.https.port': httpsPort,
      'http-server.https.keystore.path': 'etc/server.pem',
      'http-server.https.truststore.path': path.join(certificateDirectory, 'ca.crt'),
      'http-server.authentication.type': 'CERTIFICATE,PASSWORD,JWT',
      'http-server.authentication.certificate.user-mapping.pattern': 'CN=(.*)',
      'http-server.authentication.jwt.key-file': 'etc/jwt.key',
      'http-server.authentication.allow-insecure-over-http': true,
      'internal-communication.shared-secret': crypto.randomBytes(32).toString('hex'),
    },
    files: {
      'server.pem': readPem('self-signed.key') + readPem('self-signed.crt'),
      'jwt.key': Buffer.from(JWT_SECRET).toString('base64'),
      'password.db': `${LOGIN.user}:1000:${salt.toString('hex')}:${hash.toString('hex')}\n`,
      'password-authenticator.properties': 'password-authenticator.name=file\nfile.password-file=etc/password.db\n',
    },
  };
}

/** Configures TLS, Kerberos with a real KDC, and OAuth2 with an OpenID provider. */
function configureLogins({ dir, httpsPort, servicePorts: [kdcPort, providerPort] }) {
  const { catalogs, config, files } = configureSecureEngine({ dir, httpsPort });
  const kerberosDirectory = path.join(dir, 'kerberos');
  const authentication = {
    type: 'KERBEROS,OAUTH2',
    'krb5.service-name': 'trino',
    'krb5.principal-hostname': 'localhost',
    'krb5.keytab': `${kerberosDirectory}/trino.keytab`,
    'krb5.user-mapping.pattern': '(.*)@.*',
    'oauth2.issuer': `http://127.0.0.1:${providerPort}`,
    'oauth2.client-id': 'trino',
    'oauth2.client-secret': 'a secret',
    'allow-insecure-over-http': true,
  };
  return {
    catalogs,
    services: [
      configureKdc(kerberosDirectory, kdcPort, { trino: 'trino/localhost', other: 'other/localhost', alice: 'alice' }),
      configureOpenIdProvider(providerPort),
    ],
    config: {
      ...Object.fromEntries(Object.entries(config).filter(([name]) => /https|internal/.test(name))),
      ...Object.fromEntries(
        Object.entries(authentication).map(([name, value]) => [`http-server.authentication.${name}`, value]),
      ),
      'http.authentication.krb5.config': `${kerberosDirectory}/krb5.conf`,
    },
    files: { 'server.pem': files['server.pem'], ...IMPERSONATION_FILES },
  };
}

/** A Hive catalog on the local disk. Unlike one on MinIO, it overwrites partitions correctly. */
function configureLocalHive({ dir }) {
  return {
    'connector.name': 'hive',
    'hive.metastore': 'file',
    'hive.metastore.catalog.dir': `file://${path.join(dir, 'warehouse')}`,
    'hive.security': 'allow-all',
  };
}

function configureLakehouse(engine, s3Settings) {
  const storage = { 'fs.native-s3.enabled': true, ...s3Settings };
  const localHive = { ...configureLocalHive(engine), 'fs.hadoop.enabled': true };
  return {
    ...CATALOGS,
    iceberg: {
      'iceberg.catalog.type': 'TESTING_FILE_METASTORE',
      'hive.metastore.catalog.dir': 's3://lake/iceberg',
      ...storage,
    },
    delta: {
      'connector.name': 'delta_lake',
      'hive.metastore': 'file',
      'hive.metastore.catalog.dir': 's3://lake/delta',
      'delta.enable-non-concurrent-writes': true,
      ...storage,
    },
    hive: {
      'hive.metastore': 'file',
      'hive.metastore.catalog.dir': 's3://lake/hive',
      'hive.security': 'allow-all',
      ...storage,
    },
    broken: {
      'connector.name': 'hive',
      'hive.metastore': 'file',
      'hive.metastore.catalog.dir': 's3://missing/hive',
      ...storage,
    },
    hive_local: localHive,
    hive_overwrite: {
      ...localHive,
      'hive.insert-existing-partitions-behavior': 'OVERWRITE',
      'hive.non-managed-table-writes-enabled': true,
    },
    iceberg_local: {
      'connector.name': 'iceberg',
      'iceberg.catalog.type': 'TESTING_FILE_METASTORE',
      'iceberg.max-partitions-per-writer': 400,
      'hive.metastore.catalog.dir': `file://${path.join(engine.dir, 'iceberg')}`,
      'fs.hadoop.enabled': true,
    },
  };
}

const ALWAYS_SPOOL_SETTINGS = {
  'protocol.spooling.inlining.enabled': false,
  'protocol.spooling.initial-segment-size': '1kB',
};

/** Returns a profile of Trino 476 that spools to MinIO. By default, every result larger than 1 kB is spooled. */
function createSpoolingProfile(
  retrievalMode,
  { settings = ALWAYS_SPOOL_SETTINGS, hasLakehouse = false, catalogs = CATALOGS } = {},
) {
  const configureEngine = (engine) => {
    const [port, workerPort] = engine.servicePorts;
    const hasWorker = retrievalMode === 'WORKER_PROXY';
    const storeDirectory = path.join(engine.dir, 'store');
    for (const bucket of ['spool', 'lake']) fs.mkdirSync(path.join(storeDirectory, bucket), { recursive: true });
    const s3Settings = {
      's3.endpoint': `http://127.0.0.1:${port}`,
      's3.region': 'us-east-1',
      's3.path-style-access': true,
      's3.aws-access-key': S3_CREDENTIALS.accessKeyId,
      's3.aws-secret-key': S3_CREDENTIALS.secretAccessKey,
    };
    const managerSettings = {
      'spooling-manager.name': 'filesystem',
      'fs.s3.enabled': true,
      'fs.location': 's3://spool/',
      // Segment encryption requires TLS on the store.
      'fs.segment.encryption': false,
      ...s3Settings,
    };
    return {
      catalogs: hasLakehouse ? configureLakehouse(engine, s3Settings) : catalogs,
      plugins: ['spooling-filesystem'],
      services: [configureMinio(storeDirectory, port)],
      workerPort: hasWorker && workerPort,
      config: {
        'protocol.spooling.enabled': true,
        'protocol.spooling.shared-secret-key': crypto.randomBytes(32).toString('base64'),
        'protocol.spooling.retrieval-mode': retrievalMode,
        ...settings,
        'node-scheduler.include-coordinator': !hasWorker,
      },
      files: { ...IMPERSONATION_FILES, 'spooling-manager.properties': managerSettings },
    };
  };
  return { engine: distributions.TRINO_476, configure: configureEngine };
}

const createDiscoveryConfigurator = (catalogs) => () => ({ catalogs, config: { 'discovery-server.enabled': true } });

function configurePrestoLakehouse({ dir }) {
  const iceberg = {
    'iceberg.catalog.type': 'hadoop',
    'iceberg.catalog.warehouse': `file://${path.join(dir, 'iceberg')}`,
  };
  const hive = {
    ...configureLocalHive({ dir }),
    'connector.name': 'hive-hadoop2',
    'hive.security': 'legacy',
    'hive.allow-drop-table': true,
  };
  return createDiscoveryConfigurator({ ...CATALOGS, iceberg, hive })();
}

function limitStatementLength({ engine, configure: configureEngine }) {
  const addLengthLimit = ({ config, ...rest }) => ({ ...rest, config: { ...config, 'query.max-length': 20_000 } });
  return { engine, configure: (engineRecord) => addLengthLimit(configureEngine(engineRecord)) };
}

const TRINO_PROFILE = {
  engine: distributions.TRINO_434,
  configure: (engine) => ({
    catalogs: { ...CATALOGS, hive_local: configureLocalHive(engine) },
    files: IMPERSONATION_FILES,
  }),
};
const PRESTO_PROFILE = { engine: distributions.PRESTO_284, configure: createDiscoveryConfigurator(CATALOGS) };

/** Adds a resource group that runs one query at a time, for clients whose source is `SINGLE_SLOT_SOURCE`. */
function addSingleSlotGroup({ engine, configure: configureEngine }) {
  const createGroup = (name, limit) => ({
    name,
    softMemoryLimit: '100%',
    hardConcurrencyLimit: limit,
    maxQueued: 1000,
  });
  const groups = {
    rootGroups: [createGroup('single', 1), createGroup('global', 1000)],
    selectors: [{ source: SINGLE_SLOT_SOURCE, group: 'single' }, { group: 'global' }],
  };
  const groupFiles = {
    'resource-groups.json': JSON.stringify(groups),
    'resource-groups.properties': {
      'resource-groups.configuration-manager': 'file',
      'resource-groups.config-file': 'etc/resource-groups.json',
    },
  };
  const configureWithGroups = (engineRecord) => {
    const { plugins = [], files, ...rest } = configureEngine(engineRecord);
    return { ...rest, plugins: [...plugins, 'resource-group-managers'], files: { ...files, ...groupFiles } };
  };
  return { engine, configure: configureWithGroups };
}

const PROFILES = {
  presto: addSingleSlotGroup(PRESTO_PROFILE),
  'trino-476': addSingleSlotGroup(createSpoolingProfile('STORAGE', { hasLakehouse: true })),
  'trino-434': addSingleSlotGroup(TRINO_PROFILE),
  'trino-short-statements': limitStatementLength(TRINO_PROFILE),
  'presto-short-statements': limitStatementLength(PRESTO_PROFILE),
  'trino-secure': { engine: distributions.TRINO_434, configure: configureSecureEngine },
  'trino-476-logins': { engine: distributions.TRINO_476, configure: configureLogins },
  'trino-483': { engine: distributions.TRINO_483, configure: () => ({ catalogs: { tpch: {}, memory: {} } }) },
  'presto-0.287': { engine: distributions.PRESTO_287, configure: configurePrestoLakehouse },
  'trino-368': { engine: distributions.TRINO_368, configure: () => ({ catalogs: CATALOGS }) },
  'prestosql-332': { engine: distributions.PRESTOSQL_332, configure: createDiscoveryConfigurator({ tpch: {} }) },
  'presto-benchmark': { ...PRESTO_PROFILE, isForBenchmark: true },
  'trino-benchmark': {
    ...createSpoolingProfile('STORAGE', { settings: {}, catalogs: { ...CATALOGS, tpcds: {} } }),
    isForBenchmark: true,
  },
  'lakehouse-benchmark': {
    ...createSpoolingProfile('STORAGE', { settings: {}, hasLakehouse: true }),
    isForBenchmark: true,
  },
};

/** The engines of `npm test`. */
const DEFAULT_ENGINES = ['trino-476', 'presto'];

module.exports = {
  CLIENT_TIMEOUT_SECONDS,
  DEFAULT_ENGINES,
  JWT_SECRET,
  LOGIN,
  PROFILES,
  SINGLE_SLOT_SOURCE,
  createSpoolingProfile,
};
