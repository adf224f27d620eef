// Selects the kind of source for the `from` option.
import { types } from 'node:util';
import { createOptionError } from '../errors.ts';
import { isSource } from '../insert/source-iterator.ts';
import { Statement } from '../statement/statement.ts';
import { createWrongTypeError } from '../validation.ts';
import { FileSource } from './file-source.ts';
import { createUnusedCsvOptionError, isPath } from './files.ts';
import type { LoadPlan } from './options.ts';
import { RowSource } from './row-source.ts';
import type { LoadSource } from './source.ts';
import { StatementSource } from './statement-source.ts';

export function openSource(plan: LoadPlan, signal: AbortSignal): LoadSource {
  const { from, format } = plan;
  if (isPath(from)) return new FileSource({ paths: [from] }, plan, signal);
  if (Array.isArray(from) && from.length && from.every(isPath)) return new FileSource({ paths: from }, plan, signal);
  if (!isSource(from))
    throw createWrongTypeError('from', 'a path, a list of paths, a stream, a statement or rows', from);
  if (plan.csv && format !== 'csv') throw createUnusedCsvOptionError();
  if (from instanceof Statement) {
    const cursor = Statement.takeCursor(from);
    if (cursor) return new StatementSource(from, cursor, signal);
    if (from.readableObjectMode) return new RowSource(from, plan, signal);
    throw createOptionError('from is a statement that has already started to emit text or bytes', {
      option: 'from',
      hint: 'pass it before anything reads it or awaits ready()',
    });
  }
  if (format) return new FileSource({ chunks: types.isUint8Array(from) ? [from] : from }, plan, signal);
  if (types.isUint8Array(from)) throw createOptionError('format is required if from is a Buffer', { option: 'format' });
  return new RowSource(from, plan, signal);
}
