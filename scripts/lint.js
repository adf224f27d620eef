// Formatting, lints and types, for all of the code.
const { installDependencies, run, runTool } = require('./run');

installDependencies();
run('cargo', ['fmt', '--all', '--check']);
run('cargo', ['clippy', '--locked', '--workspace', '--all-targets', '--', '-D', 'warnings']);
// This writes lib/native/types.ts, so that tsc checks lib/ against the Rust types as they are now.
run('cargo', ['test', '--locked', '--quiet', 'typescript_declarations']);
runTool('prettier', 'prettier', ['--check', '--log-level=warn', '**/*.{js,mjs,ts,mts}', '!lib/native/types.ts']);
runTool('oxlint', 'oxlint', ['--deny-warnings', '--report-unused-disable-directives']);
runTool('typescript', 'tsc', []);
