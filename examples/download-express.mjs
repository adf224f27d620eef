// Serves /orders.csv?status=F as a download. A browser that leaves cancels the query.
import { pipeline } from 'node:stream/promises';
import express from 'express';
import { Client, sql } from 'presto-stream-client';

const client = new Client(process.env.PRESTO_URL);
const app = express();

app.get('/orders.csv', async (request, response) => {
  const query = sql`SELECT * FROM tpch.tiny.orders WHERE orderstatus = ${String(request.query.status)}`;
  const left = new AbortController();
  response.on('close', () => left.abort());
  try {
    const statement = await client.execute(query, { format: 'csv', signal: left.signal });
    // Until the first rows have come, a failure can still get its own status.
    await statement.ready();
    // After that, pipeline breaks the connection, so that part of a file never passes for all of it.
    await pipeline(statement, response.attachment('orders.csv'));
  } catch (error) {
    if (!left.signal.aborted) console.error(error.message);
    if (!response.headersSent) response.sendStatus(502);
  }
});

const server = app.listen(process.env.PORT ?? 3000, '127.0.0.1', () => console.log(server.address().port));
