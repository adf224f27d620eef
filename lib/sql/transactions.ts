// Formats the statement that starts a transaction.

export const ISOLATION_LEVELS = ['read uncommitted', 'read committed', 'repeatable read', 'serializable'] as const;

/** The caller has validated `isolationLevel`. */
export function formatStartTransaction(options: { readOnly?: boolean; isolationLevel?: string }): string {
  const modes = [];
  if (options.isolationLevel) modes.push(`ISOLATION LEVEL ${options.isolationLevel.toUpperCase()}`);
  if (options.readOnly) modes.push('READ ONLY');
  return `START TRANSACTION ${modes.join(', ')}`.trim();
}
