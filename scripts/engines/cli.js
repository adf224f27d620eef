// npm run engines -- start|stop|status [name...]
const { findEngine, startEngine, stopEngine } = require('.');
const { DEFAULT_ENGINES, PROFILES } = require('./profiles');

const COMMANDS = {
  start: async (name) => (await startEngine(name)).url,
  status: async (name) => (await findEngine(name))?.url ?? 'stopped',
  stop: async (name) => {
    const engine = await findEngine(name);
    if (engine) stopEngine(engine);
    return 'stopped';
  },
};

async function main([command, ...names]) {
  const profileNames = Object.keys(PROFILES);
  if (!Object.hasOwn(COMMANDS, command) || names.some((name) => !profileNames.includes(name))) {
    throw new Error(`usage: npm run engines -- ${Object.keys(COMMANDS).join('|')} [${profileNames.join('] [')}]`);
  }
  const defaultNames = command === 'start' ? DEFAULT_ENGINES : profileNames;
  for (const name of names.length ? names : defaultNames) console.log(`${name}: ${await COMMANDS[command](name)}`);
}

main(process.argv.slice(2)).catch((error) => {
  console.error(error.message);
  process.exitCode = 1;
});
