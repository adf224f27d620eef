const { runPython } = require('./external-programs');

/** No SQL statement lists an engine's time zones, so this reads the index in one of its jars. */
const LIST_ZONES_SCRIPT = `
import glob, json, sys, zipfile
jars = map(zipfile.ZipFile, glob.glob(sys.argv[1] + "/plugin/tpch/../../lib/*.jar"))
index = next(jar.read(name) for jar in jars for name in jar.namelist() if name.endswith("zone-index.properties"))
print(json.dumps([line.split()[1] for line in index.decode().splitlines() if line[:1].isdigit()]))`;

/** Returns the time zones of the engine that runs in `engineDirectory`. */
const listTimeZones = (engineDirectory) => runPython('-c', LIST_ZONES_SCRIPT, engineDirectory);

module.exports = { listTimeZones };
