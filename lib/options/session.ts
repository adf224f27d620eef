// Parses and applies the options of a session's state, including the session string of 1.0.15.
import { unescape } from 'node:querystring';
import type { SessionOptions } from 'presto-stream-client';
import { createOptionError } from '../errors.ts';
import type { SessionChange, SessionState } from '../native/types.ts';
import { parseRecordOption, parseStringOption } from '../validation.ts';

/** The part of a session's state that options can set. */
export interface SessionOverrides extends Pick<
  SessionState,
  'catalog' | 'schema' | 'timezone' | 'properties' | 'roles'
> {
  prepared?: SessionState['prepared'];
}

export const EMPTY_SESSION_STATE: SessionState = {
  catalog: undefined,
  schema: undefined,
  path: undefined,
  timezone: undefined,
  properties: {},
  roles: {},
  prepared: {},
  functions: {},
  transaction: undefined,
  supportsTransactions: false,
  authorizationUser: undefined,
  originalRoles: undefined,
};

export function parseSessionOverrides(options: SessionOptions): SessionOverrides {
  const roles = Object.entries(parseRecordOption('roles', options.roles) ?? {}).map(([catalog, role]) => [
    catalog,
    /^(ALL|NONE|ROLE\{.*\})$/.test(role) ? role : `ROLE{${role}}`,
  ]);
  const { session } = options;
  return {
    catalog: parseStringOption('catalog', options.catalog),
    schema: parseStringOption('schema', options.schema),
    timezone: parseStringOption('timezone', options.timezone),
    properties: (typeof session === 'string' ? parseProperties(session) : parseRecordOption('session', session)) ?? {},
    roles: Object.fromEntries(roles),
  };
}

export function applySessionOverrides(state: SessionState, overrides: SessionOverrides): SessionState {
  return {
    ...state,
    catalog: overrides.catalog ?? state.catalog,
    schema: overrides.schema ?? state.schema,
    timezone: overrides.timezone ?? state.timezone,
    properties: { ...state.properties, ...overrides.properties },
    roles: { ...state.roles, ...overrides.roles },
    prepared: { ...state.prepared, ...overrides.prepared },
  };
}

/** Returns a copy of `state` with the `changes` that the server reported. */
export function applySessionChanges(state: SessionState, changes: SessionChange[]): SessionState {
  const changed = { ...state };
  for (const change of changes) {
    if (change.change === 'setting') changed[change.name] = change.value ?? undefined;
    else if (change.change === 'clear') changed[change.map] = {};
    else {
      changed[change.map] = { ...changed[change.map], [change.key]: change.value ?? '' };
      if (change.value === null) delete changed[change.map][change.key];
    }
  }
  return changed;
}

function parseProperties(session: string): Record<string, string> | undefined {
  const pairs = session.split(',').filter((pair) => pair.trim());
  const entries = pairs.map((pair) => {
    const separatorIndex = pair.indexOf('=');
    if (separatorIndex < 0)
      throw createOptionError('session must have the form name=value,name=value', {
        option: 'session',
        hint: 'encode a comma in a value as %2C',
      });
    const encodedValue = pair.slice(separatorIndex + 1).trim();
    return [pair.slice(0, separatorIndex).trim(), unescape(encodedValue.replaceAll('+', ' '))];
  });
  return parseRecordOption('session', Object.fromEntries(entries));
}

export function formatSessionProperties(properties: SessionState['properties']): string | null {
  return (
    Object.entries(properties)
      .map(([name, value]) => `${name}=${encodeURIComponent(value)}`)
      .join(',') || null
  );
}
