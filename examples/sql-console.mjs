// The back end of a SQL console. Each request runs as its end user, read-only, and with at most 1,000 rows.
import express from 'express';
import { Client, sql } from 'presto-stream-client';

const client = new Client({ url: process.env.PRESTO_URL, readOnly: true, values: 'json', statementTimeout: 60_000 });
const app = express().use(express.json());

/** Responds with the result of `handler` as JSON. The queries are cancelled if the browser aborts its request. */
function createRoute(handler) {
  return async (request, response) => {
    // Your login proxy must set this header, and must be the only way to reach this server.
    const user = request.get('X-Forwarded-User');
    if (!user) return response.sendStatus(401);
    const controller = new AbortController();
    response.on('close', () => controller.abort());
    try {
      await using userClient = client.with({ user });
      response.json(await handler(userClient, request, { signal: controller.signal }));
    } catch (error) {
      const { code, errorType, message, location } = error;
      // The messages of other errors can name internal hosts.
      const isUserError = errorType === 'USER_ERROR' || ['READ_ONLY', 'INVALID_OPTION'].includes(code);
      if (isUserError) return response.status(400).json({ code, message, location });
      if (!controller.signal.aborted) console.error(error);
      response.status(502).json({ code });
    }
  };
}

function listChildren(userClient, { params }, options) {
  const names = params.names ?? [];
  if (names.length === 0) return userClient.listCatalogs(options);
  if (names.length === 1) return userClient.listSchemas(sql.identifier(...names), options);
  if (names.length === 2) return userClient.listTables(sql.identifier(...names), options);
  return userClient.listColumns(sql.identifier(...names), options);
}

function describeQuery(userClient, { body }, options) {
  return userClient.describe(body?.query, options);
}

async function runQuery(userClient, { body }, options) {
  const queryOptions = { ...options, query: body?.query, params: body?.params, rowMode: 'array', maxRows: 1000 };
  const { columns, rows, truncated } = await userClient.query(queryOptions);
  return { columns, rows, truncated };
}

app.get('/catalogs{/*names}', createRoute(listChildren));
app.post('/describe', createRoute(describeQuery));
app.post('/query', createRoute(runQuery));
const server = app.listen(process.env.PORT ?? 3000, '127.0.0.1', () => console.log(server.address().port));
