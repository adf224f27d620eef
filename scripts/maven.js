// Installs servers from Maven Central into the cache, with the `mvn` on PATH.
const { execFileSync, spawnSync } = require('node:child_process');
const fs = require('node:fs');
const path = require('node:path');
const { CACHE } = require('./cache');

/** Maven is missing, or cannot reach its repository. */
class MavenUnavailableError extends Error {}

function runMaven(...args) {
  const options = ['-q', '-B', `-Dmaven.repo.local=${path.join(CACHE, 'maven')}`];
  const { status, error, stdout } = spawnSync('mvn', [...options, ...args], { cwd: CACHE, encoding: 'utf8' });
  if (status !== 0) throw new MavenUnavailableError(`Maven failed: ${error?.message ?? stdout.split('\n')[0]}`);
}

function installOnce(name, install) {
  const installDirectory = path.join(CACHE, name);
  const markerFile = path.join(installDirectory, '.installed');
  if (fs.existsSync(markerFile)) return installDirectory;
  console.error(`Installing ${name} from Maven Central into ${installDirectory}`);
  fs.rmSync(installDirectory, { recursive: true, force: true });
  fs.mkdirSync(installDirectory, { recursive: true });
  install(installDirectory);
  fs.writeFileSync(markerFile, '');
  return installDirectory;
}

/** Installs a server distributed as a `tar.gz`, and returns its directory. */
function installServerArchive(group, artifact, version) {
  return installOnce(`${artifact}-${version}`, (installDirectory) => {
    runMaven('dependency:get', '-Dtransitive=false', `-Dartifact=${group}:${artifact}:${version}:tar.gz`);
    const archive = path.join(CACHE, 'maven', ...group.split('.'), artifact, version, `${artifact}-${version}.tar.gz`);
    execFileSync('tar', ['-xzf', archive, '-C', installDirectory, '--strip-components=1']);
    fs.rmSync(archive);
  });
}

/** Installs one jar, and returns its path. */
function installJar(group, artifact, version, classifier) {
  const name = [artifact, version, classifier].filter(Boolean).join('-');
  const coordinates = [group, artifact, version, 'jar', classifier].filter(Boolean).join(':');
  const downloadJar = (installDirectory) =>
    runMaven('dependency:copy', `-Dartifact=${coordinates}`, `-DoutputDirectory=${installDirectory}`);
  return path.join(installOnce(name, downloadJar), `${name}.jar`);
}

/**
 * Assembles a server from jars, and returns its directory. Each subdirectory in `artifactsByDirectory` receives an
 * artifact and its dependencies, at the versions that the `root` POM specifies.
 */
function installServerFromJars(name, { group, version, root }, artifactsByDirectory) {
  return installOnce(name, (installDirectory) => {
    for (const [directory, artifact] of Object.entries(artifactsByDirectory)) {
      const formatCoordinates = (id) =>
        `<groupId>${group}</groupId><artifactId>${id}</artifactId><version>${version}</version>`;
      const pomFile = path.join(installDirectory, 'pom.xml');
      fs.writeFileSync(
        pomFile,
        `<project><modelVersion>4.0.0</modelVersion>${formatCoordinates('test-server')}
           <dependencyManagement><dependencies>
             <dependency>${formatCoordinates(root)}<type>pom</type><scope>import</scope></dependency>
           </dependencies></dependencyManagement>
           <dependencies><dependency>${formatCoordinates(artifact)}</dependency></dependencies></project>`,
      );
      runMaven(
        '-f',
        pomFile,
        'dependency:copy-dependencies',
        '-DincludeScope=runtime',
        `-DoutputDirectory=${path.join(installDirectory, directory)}`,
      );
    }
  });
}

module.exports = { MavenUnavailableError, installJar, installServerArchive, installServerFromJars };
