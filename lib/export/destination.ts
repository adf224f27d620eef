// Parses the `to` and `schemaFile` options into a store and a file name pattern.
import { homedir } from 'node:os';
import { sep } from 'node:path';
import { unescape } from 'node:querystring';
import { fileURLToPath } from 'node:url';
import type * as api from 'presto-stream-client';
import { createOptionError } from '../errors.ts';
import { parseFunctionOption, parseStringOption, createWrongTypeError } from '../validation.ts';
import { GcsStore } from './gcs.ts';
import { LocalStore } from './local.ts';
import { S3Store } from './s3.ts';
import type { Store } from './store.ts';

const NUMBER_PLACEHOLDER = /\{(?::0(\d{1,2})d)?\}/;
const DIRECTORY_PART = sep === '/' ? /^[^]*\// : /^[^]*[/\\]/;

export class ExportDestination {
  readonly store: Store;
  /** The file name, including any `{}` placeholder. */
  readonly pattern: string;
  readonly isNumbered: boolean;
  /** False for the user's own Writables. */
  readonly isStaged: boolean;

  constructor(option: string, value: api.Destination, storage?: object) {
    const custom = typeof value === 'object' && value && !(value instanceof URL) ? value : undefined;
    const fullName = parseStringOption(
      option,
      custom ? custom.name : value instanceof URL ? formatDestinationUrl(value) : value,
    )?.trim();
    if (!fullName) throw createWrongTypeError(option, 'a path, a gs:// or s3:// URL, or { name, open }', value);
    const name = custom ? fullName : expandPath(fullName);
    const directory = DIRECTORY_PART.exec(name)?.[0] ?? '';
    this.pattern = name.slice(directory.length);
    this.isNumbered = NUMBER_PLACEHOLDER.test(this.pattern);
    if (['', '.', '..'].includes(this.pattern))
      throw createOptionError(
        `${option} must end in a file name, such as part-{}.csv, got ${JSON.stringify(this.pattern)}`,
        {
          option,
        },
      );
    if (NUMBER_PLACEHOLDER.test(directory) || /\{.*\}/.test(this.pattern.replace(NUMBER_PLACEHOLDER, ''))) {
      throw createOptionError(`${option} can have only one {} or {:05d}, which must be in the file name`, { option });
    }
    this.isStaged = !custom;
    this.store = custom
      ? createCustomStore(directory, parseFunctionOption(`${option}.open`, custom.open).bind(custom))
      : createStore(option, directory, this.isNumbered, storage);
  }

  get isInCloud(): boolean {
    return this.store instanceof GcsStore || this.store instanceof S3Store;
  }

  formatFileName(fileNumber: number): string {
    return this.pattern.replace(NUMBER_PLACEHOLDER, (_, width = 0) => String(fileNumber).padStart(Number(width), '0'));
  }

  /** Returns the canonical location of `pattern`, with symbolic links resolved. */
  async resolveLocation(): Promise<string> {
    return (await this.store.resolveLocation?.(this.pattern)) ?? this.store.getLocation(this.pattern);
  }

  /** Returns the existing files that match `pattern` and the `partitionBy` columns. */
  async listMatchingFiles(partitionBy: string[]): Promise<string[]> {
    const prefix = partitionBy.length ? '' : this.pattern.split(NUMBER_PLACEHOLDER)[0];
    return (await this.store.listFiles(prefix, partitionBy.length)).filter((name) =>
      this.isMatchingName(name, partitionBy),
    );
  }

  isMatchingName(name: string, partitionBy: string[]): boolean {
    if (!this.isNumbered) return name === this.pattern;
    const directories = name.split('/').slice(0, -1);
    const isInPartition = (directory: string, index: number): boolean =>
      directory.includes('=') && unescape(directory.split('=')[0]).toLowerCase() === partitionBy[index].toLowerCase();
    if (directories.length !== partitionBy.length || !directories.every(isInPartition)) return false;
    return this.parseFileNumber(name) !== undefined;
  }

  /** Returns the number in the last part of `name`, if that part matches the pattern. */
  parseFileNumber(name: string): number | undefined {
    const match = NUMBER_PLACEHOLDER.exec(this.pattern);
    if (!match) return undefined;
    const fileName = name.slice(name.lastIndexOf('/') + 1);
    const suffixLength = this.pattern.length - match.index - match[0].length;
    const digits = fileName.slice(match.index, fileName.length - suffixLength);
    return /^\d+$/.test(digits) && fileName === this.formatFileName(Number(digits)) ? Number(digits) : undefined;
  }
}

/** A URL object percent-encodes `{}` and spaces, which are literal in an object name. */
export function formatDestinationUrl(url: URL): string {
  return url.protocol === 'file:' ? url.href : unescape(url.href);
}

export function expandPath(name: string): string {
  if (/^file:/i.test(name)) return fileURLToPath(name);
  return name.replace(/^~(?=[/\\])/, () => homedir());
}

function createStore(option: string, directory: string, isNumbered: boolean, storage?: object): Store {
  const [, scheme, bucket, path] = /^([a-z][a-z\d+]+):\/\/?([^/]*)\/?([^]*)$/i.exec(directory) ?? [];
  if (!scheme) return new LocalStore(directory, isNumbered);
  const CloudStore = { gs: GcsStore, s3: S3Store }[scheme.toLowerCase()];
  if (!CloudStore)
    throw createOptionError(`${option} cannot be a ${scheme}:// URL: the supported cloud schemes are gs:// and s3://`, {
      option,
    });
  if (!bucket) throw createOptionError(`${option} must have the form ${scheme}://bucket/name`, { option });
  return new CloudStore(bucket, path, storage);
}

/** Wraps the user's own Writables, which cannot be staged, listed or removed. */
function createCustomStore(directory: string, open: api.CustomDestination['open']): Store {
  const doNothing = async (): Promise<void> => {};
  return {
    getLocation: (name) => directory + name,
    listFiles: async () => [],
    stageFile: async (name) => {
      const writable = await open(directory + name);
      if (typeof writable?.write !== 'function')
        throw createWrongTypeError('the result of open', 'a Writable', writable);
      return writable;
    },
    backUpFile: async () => 'absent',
    publishFile: async () => true,
    unpublishFile: doNothing,
    cleanUp: doNothing,
    removeFile: doNothing,
  };
}
