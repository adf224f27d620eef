// A handler that takes a Request and returns a Response. In Next.js, save it as app/orders/route.js.
import { Client, sql } from 'presto-stream-client';

const client = new Client(process.env.PRESTO_URL);

export async function GET(request) {
  const status = new URL(request.url).searchParams.get('status');
  try {
    const query = sql`SELECT * FROM tpch.tiny.orders WHERE orderstatus = ${status}`;
    const statement = await client.execute(query, { format: 'csv', signal: request.signal });
    // Until the first rows have come, a failure can still get its own status.
    await statement.ready();
    const headers = { 'Content-Type': 'text/csv', 'Content-Disposition': 'attachment; filename="orders.csv"' };
    return new Response(statement.toWeb(), { headers });
  } catch (error) {
    console.error(error.message);
    return new Response('The query failed.', { status: 502 });
  }
}
