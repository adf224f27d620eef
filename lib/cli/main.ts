#!/usr/bin/env node
// The presto-stream command.
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type * as api from 'presto-stream-client';
import { Client, PrestoError, VERSION } from 'presto-stream-client';
import { parseInvocation, type Invocation } from './arguments.ts';
import { HELP, parseFlags } from './flags.ts';
import { runLoad } from './load.ts';
import { formatErrorMessage } from './messages.ts';
import { promptForPassword } from './password.ts';
import { assertNoBinaryOnTerminal, runAndPrint } from './print.ts';
import { ProgressLine } from './progress.ts';
import {
  toScriptLocation,
  getLineNumber,
  formatErrorLine,
  readScript,
  type ScriptStatement,
  parseScript,
} from './script.ts';
import { escapeControlCharacters } from './terminal.ts';
import { runTypes } from './types.ts';

const EXIT_CODES = { failed: 1, usage: 2, SIGHUP: 129, SIGINT: 130, SIGTERM: 143 };
const STALL_TIMEOUT_MS = 500;

/** The script and its execution progress. */
interface ScriptState {
  script: string;
  statements: ScriptStatement[];
  currentStatement?: ScriptStatement;
  inTransaction?: boolean;
}

/** Rejects if, after `signal` aborts, the statement has finished but its output is still blocked by the reader. */
async function rejectIfStalled(client: api.Client, signal: AbortSignal): Promise<void> {
  await once(signal, 'abort');
  await client.close();
  await sleep(STALL_TIMEOUT_MS, undefined, { ref: false });
  signal.throwIfAborted();
}

async function runScript(
  session: api.Session,
  invocation: Invocation,
  state: ScriptState,
  signal: AbortSignal,
): Promise<void> {
  for (const statement of state.statements) {
    state.currentStatement = statement;
    const progress = new ProgressLine();
    const updateType = await runAndPrint(session, statement, invocation, progress, signal).finally(() =>
      progress.stop(),
    );
    if (updateType === 'START TRANSACTION') state.inTransaction = true;
    else if (updateType === 'COMMIT' || updateType === 'ROLLBACK') state.inTransaction = false;
  }
  state.currentStatement = undefined;
  if (state.inTransaction) throw new Error('the script ends without COMMIT, so its transaction is rolled back');
}

async function runInvocation(invocation: Invocation, state: ScriptState, signal: AbortSignal): Promise<void> {
  const client: api.Client = new Client(invocation.client);
  try {
    if (invocation.load) return await runLoad(client, invocation.load, signal);
    if (invocation.types) return await runTypes(client, invocation.types, signal);
    const completion = runScript(client.session(), invocation, state, signal);
    // An export is always awaited, so that it can remove its staged files.
    await (invocation.export ? completion : Promise.race([completion, rejectIfStalled(client, signal)]));
  } finally {
    await client.close();
  }
}

function formatError(
  error: unknown,
  { script, statements, currentStatement }: ScriptState,
  invocation?: Invocation,
): string {
  const location =
    currentStatement &&
    error instanceof PrestoError &&
    error.location &&
    toScriptLocation(script, currentStatement, error.location);
  const message = formatErrorMessage(error, invocation);
  if (location) {
    const prefix = `line ${location.lineNumber}:${location.columnNumber}: `;
    return prefix + message.replace(/^line \d+:\d+: /, '') + formatErrorLine(script, location);
  }
  return currentStatement && statements.length > 1
    ? `line ${getLineNumber(script, currentStatement)}: ${message}`
    : message;
}

async function main(): Promise<number> {
  const abortController = new AbortController();
  const state: ScriptState = { script: '', statements: [] };
  let invocation: Invocation | undefined;
  try {
    const { values: flags, positionals } = parseFlags(process.argv.slice(2));
    if (flags.help || flags.version) {
      console.log(flags.help ? HELP : VERSION);
      return 0;
    }
    invocation = parseInvocation(flags, positionals, process.env);
    if (!invocation.load && !invocation.types) {
      assertNoBinaryOnTerminal(invocation);
      state.script = await readScript(invocation);
      state.statements = parseScript(state.script, invocation);
    }
    if (flags.password) invocation.client.password = await promptForPassword();
    // A second Ctrl-C has no listener, so it terminates the process immediately.
    for (const name of ['SIGINT', 'SIGTERM'] as const)
      process.once(name, () => abortController.abort(EXIT_CODES[name]));
    // A closing terminal sends SIGHUP twice.
    process.on('SIGHUP', () => abortController.abort(EXIT_CODES.SIGHUP));
    await runInvocation(invocation, state, abortController.signal);
    return 0;
  } catch (error) {
    const { code, mayHaveCommitted } = Object(error);
    const printError = (): void =>
      console.error(escapeControlCharacters(`presto-stream: ${formatError(error, state, invocation)}`));
    if (abortController.signal.aborted) {
      // The outcome of an interrupted write must be reported.
      if (mayHaveCommitted || error instanceof PrestoError) printError();
      // Output that is blocked by a stalled reader would keep the process alive.
      process.exit(abortController.signal.reason);
    }
    // EPIPE, as with `| head`, is not a failure if no statement is left to run or to commit.
    const isDone = state.currentStatement === state.statements.at(-1) && !state.inTransaction;
    if (code === 'EPIPE' && !invocation?.export && !invocation?.load && isDone) return 0;
    printError();
    return code === 'INVALID_OPTION' ? EXIT_CODES.usage : EXIT_CODES.failed;
  }
}

void main().then((exitCode) => {
  process.exitCode = exitCode;
});
