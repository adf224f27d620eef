import type * as api from 'presto-stream-client';
import { Client } from './client/client.ts';
import { PrestoError } from './errors.ts';
import { Session } from './client/session.ts';
import { sql } from './sql/template.ts';
import { Statement } from './statement/statement.ts';

const VERSION: typeof api.VERSION = '3.0.0';

export { Client, PrestoError, Session, sql, Statement, VERSION };
