// Lists the files of a load, each with its format and the values of its `column=value` directories.
import * as fs from 'node:fs/promises';
import { basename, dirname, join, resolve, sep } from 'node:path';
import { unescape } from 'node:querystring';
import type * as api from 'presto-stream-client';
import { createOptionError } from '../errors.ts';
import { expandPath } from '../export/destination.ts';
import type { FileFormat, FileSpec, PartitionValue } from '../native/types.ts';
import { parseCsvOptions } from './csv-options.ts';
import type { LoadPlan } from './options.ts';

const NULL_PARTITION = '__HIVE_DEFAULT_PARTITION__';
const DELIMITERS = [',', ';', '\t', '|'];
const FORMATS_BY_EXTENSION = new Map<string | undefined, api.LoadFormat>([
  ['csv', 'csv'],
  ['tsv', 'csv'],
  ['json', 'jsonl'],
  ['jsonl', 'jsonl'],
  ['ndjson', 'jsonl'],
  ['parquet', 'parquet'],
  ['arrow', 'arrow'],
  ['arrows', 'arrow'],
  ['feather', 'arrow'],
]);

export function isPath(value: unknown): value is string | URL {
  return typeof value === 'string' || value instanceof URL;
}

export async function listFiles(paths: (string | URL)[], plan: LoadPlan): Promise<FileSpec[]> {
  const files: FileSpec[] = [];
  for (const path of paths.map(toLocalPath)) {
    const isDirectory = (await fs.stat(path)).isDirectory();
    const names = isDirectory ? await listDirectory(path) : [path];
    if (!names.length)
      throw createOptionError(`from names the directory ${path}, which contains no files`, { option: 'from' });
    for (const name of names)
      files.push({
        path: resolve(name),
        name,
        format: resolveFormat(name, plan),
        partitionValues: parsePartitionValues(name),
      });
  }
  if (plan.csv && !files.some(({ format }) => format.format === 'csv')) throw createUnusedCsvOptionError();
  return files;
}

export function createUnusedCsvOptionError(): Error {
  return createOptionError("csv requires a CSV file, or format: 'csv'", { option: 'csv' });
}

function toLocalPath(path: string | URL): string {
  const scheme = /^([a-z][a-z\d+]+):\/\//i.exec(String(path))?.[1];
  if (scheme && scheme.toLowerCase() !== 'file')
    throw createOptionError(`from cannot be a ${scheme}:// URL`, {
      option: 'from',
      hint: 'pass a stream of its bytes, with format',
    });
  return expandPath(String(path));
}

/** As Hive does, this skips the names that start with a dot or an underscore, such as `_SUCCESS`. */
async function listDirectory(directory: string): Promise<string[]> {
  const paths: string[][] = [];
  for (const name of (await fs.readdir(directory)).sort()) {
    if (name.startsWith('.') || (name.startsWith('_') && !name.includes('='))) continue;
    const path = join(directory, name);
    paths.push((await fs.stat(path)).isDirectory() ? await listDirectory(path) : [path]);
  }
  return paths.flat();
}

/** `name` may be empty if the plan has a format. */
export function resolveFormat(name: string, { format: requestedFormat, csv }: LoadPlan): FileFormat {
  const extension = /\.([a-z\d]+?)(?:\.gz)?$/.exec(basename(name).toLowerCase())?.[1];
  const format = requestedFormat ?? FORMATS_BY_EXTENSION.get(extension);
  if (!format) {
    throw createOptionError(`the format of ${name} is unknown`, {
      option: 'format',
      hint: "set format to 'csv', 'jsonl', 'parquet' or 'arrow'",
    });
  }
  if (format !== 'csv') return { format };
  const options = csv ?? parseCsvOptions({});
  const candidates = extension === 'tsv' ? [...new Set(['\t', ...DELIMITERS])] : DELIMITERS;
  return { format, options: { ...options, delimiters: options.delimiters.length ? options.delimiters : candidates } };
}

/** Only the `column=value` directories directly above the file are partitions. */
function parsePartitionValues(path: string): PartitionValue[] {
  const directories = dirname(join(path)).split(sep);
  const partitions = directories.slice(directories.findLastIndex((directory) => !/^[^=]+=/.test(directory)) + 1);
  return partitions.map((directory) => {
    const separatorIndex = directory.indexOf('=');
    const value = unescape(directory.slice(separatorIndex + 1));
    return { name: unescape(directory.slice(0, separatorIndex)), value: value === NULL_PARTITION ? undefined : value };
  });
}
