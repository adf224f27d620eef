// Loads the addon. binding.d.ts declares its classes, and types.ts the JSON that they accept and return.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { getErrorMessage } from '../errors.ts';
import type { ColumnSpec, SqlType } from './types.ts';

type Addon = typeof import('./binding.js');

let cachedAddon: Addon | undefined;

function loadAddon(): Addon {
  try {
    // The napi CLI writes this loader beside the bundle.
    return require('./binding.js');
  } catch (loadError) {
    // oxlint-disable-next-line preserve-caught-error -- the cause is a long list of every file that the loader tried
    throw new Error(`presto-stream-client could not load its addon. ${diagnoseLoadFailure(loadError)}`);
  }
}

function diagnoseLoadFailure(loadError: unknown): string {
  if (typeof __dirname === 'undefined' || !existsSync(join(__dirname, 'binding.js'))) {
    return "It seems to be inside a bundle. Mark it as external (in Next.js: serverExternalPackages: ['presto-stream-client']), and ship it in node_modules.";
  }
  // The loader chains the errors of all its attempts through `cause`.
  for (let error = Object(loadError).cause; error; error = error.cause) {
    if (!getErrorMessage(error).startsWith('Cannot find module'))
      return `The file exists, but the operating system failed to load it: ${getErrorMessage(error)}`;
  }
  const { platform, arch, report } = process;
  const isMusl = platform === 'linux' && !Object(report.getReport()).header.glibcVersionRuntime;
  const abiSuffix = platform === 'linux' ? (isMusl ? '-musl' : '-gnu') : platform === 'win32' ? '-msvc' : '';
  const packageName = `presto-stream-client-${platform}-${arch}${abiSuffix}`;
  return [
    `The package ${packageName} is missing${isMusl ? ', which Alpine and other systems with musl need' : ''}.`,
    'Perhaps node_modules or its lock file was created on another platform, or without optional dependencies.',
    `Reinstall on this machine, or run: npm install ${packageName}`,
    'On a platform with no prebuilt addon, install from the git URL.',
  ].join('\n');
}

/** Loads the addon lazily, because a program may use only `sql`, or import the package only at build time. */
export function getAddon(): Addon {
  cachedAddon ??= loadAddon();
  return cachedAddon;
}

export function parseType(text: string): SqlType {
  return JSON.parse(getAddon().parseType(text));
}

/** Returns the keys that row objects have for `columns`. */
export function getObjectKeys(columns: ColumnSpec[]): string[] {
  return getAddon().getObjectKeys(JSON.stringify(columns));
}
