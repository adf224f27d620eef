// Prompts for a password on the terminal, even if standard input is a pipe.
import { openSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { ReadStream } from 'node:tty';
import { UsageError } from './errors.ts';

function openTerminal(): ReadStream {
  try {
    return new ReadStream(openSync(process.platform === 'win32' ? '\\\\.\\CONIN$' : '/dev/tty', 'r+'));
  } catch {
    throw new UsageError('--password requires a terminal for its prompt; without one, set PRESTO_PASSWORD');
  }
}

export async function promptForPassword(): Promise<string> {
  const input = openTerminal();
  // The interface has no `output`, so the input is not echoed.
  const readline = createInterface({ input, terminal: true });
  process.stderr.write('Password: ');
  const password = await new Promise<string | undefined>((resolve) =>
    readline
      .once('line', resolve)
      .once('close', () => resolve(''))
      .once('SIGINT', () => resolve(undefined)),
  );
  readline.close();
  input.destroy();
  process.stderr.write('\n');
  if (password === undefined) process.exit(130);
  if (!password) throw new UsageError('the password is empty');
  return password;
}
