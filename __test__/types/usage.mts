// Type-checked only, never run: the item type of a statement depends on its options.
import { createWriteStream } from 'node:fs';
import { Agent } from 'node:https';
import { pipeline } from 'node:stream/promises';
import { Client, type Column, PrestoError, type Row, sql, type Statement, type Stats } from 'presto-stream-client';

type IsEqual<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
declare function expectType<Actual>(value: Actual): {
  toBe<Expected>(...mismatch: IsEqual<Actual, Expected> extends true ? [] : [never]): void;
};

interface Order {
  id: number;
}

const query = 'SELECT 1';
const client = new Client({ host: 'localhost' });

const orders = await client.execute<Order>({ query, objectMode: true });
for await (const order of orders) expectType(order).toBe<Order>();
for await (const batch of orders.batches()) expectType(batch).toBe<Order[]>();
orders.on('data', (order) => expectType(order).toBe<Order>());
orders.once('columns', (columns) => expectType(columns).toBe<Column[]>());
orders.on('state_change', (state, stats) => expectType([state, stats] as const).toBe<readonly [string, Stats]>());
orders.on('pause', () => {}).on('success', (result) => expectType(result.stats).toBe<Stats>());
// @ts-expect-error -- a row is not a string
orders.on('data', (line: string) => line);
// @ts-expect-error -- expectType rejects a wrong type
expectType(orders).toBe<Statement<string>>();

const csv = await client.execute({ query });
for await (const text of csv) expectType(text).toBe<string>();
await pipeline(csv, createWriteStream('a.csv'));
expectType(await client.execute({ query, objectMode: true })).toBe<Statement<Row>>();
expectType(await client.execute({ query, encoding: null })).toBe<Statement<Buffer>>();
expectType(await client.execute({ query, format: 'parquet' })).toBe<Statement<Buffer>>();

const pairs = await client.execute<[number, string]>({ query, rowMode: 'array' });
for await (const pair of pairs) expectType(pair).toBe<[number, string]>();
for await (const batch of pairs.batches()) expectType(batch).toBe<[number, string][]>();
pairs.on('data', (pair) => expectType(pair).toBe<[number, string]>());

const objectModeClient = new Client({ objectMode: true });
expectType(await objectModeClient.execute<Order>({ query })).toBe<Statement<Order>>();
expectType(await objectModeClient.with({ user: 'bob' }).session().execute({ query })).toBe<Statement<Row>>();
expectType(await objectModeClient.execute({ query, objectMode: false })).toBe<Statement<string>>();
expectType(await objectModeClient.execute({ query, format: 'jsonl' })).toBe<Statement<string>>();

expectType((await client.query<Order>(sql`SELECT ${1}, ${[new Date()]} ${sql.list([1n])}`)).rows).toBe<Order[]>();
expectType((await client.query('SELECT ?', [new Map([['a', null]])])).rows).toBe<Row[]>();
expectType((await client.query<[number]>({ query, rowMode: 'array' })).rows).toBe<[number][]>();
expectType(await client.transaction(async (tx) => (await tx.query<Order>(query)).rows[0])).toBe<Order>();
expectType(await client.execute(query)).toBe<Statement<string>>();
expectType(await client.execute<Order>(sql`SELECT ${sql.date(new Date())}`, { objectMode: true })).toBe<
  Statement<Order>
>();
expectType(await client.execute(query, { format: 'arrow' })).toBe<Statement<Buffer>>();
expectType(await objectModeClient.execute('SELECT ?', [1])).toBe<Statement<Row>>();
expectType((await client.query(query, { rowMode: 'array', dates: 'date' })).rows).toBe<any[][]>(); // oxlint-disable-line typescript/no-explicit-any
await client.query(sql.join([sql.raw('SELECT'), sql.timestamp('2027-01-31')], ' '), {
  onProgress: ({ state }) => expectType(state).toBe<string>(),
});
expectType(await client.insert({ table: sql.identifier('orders'), rows: orders })).toBe<{ rowCount: number }>();
const loadOptions = { mode: 'upsert', key: ['id'], create: { properties: { partitioning: ['day'] } } } as const;
expectType((await client.load({ table: 'orders', from: 'a.csv', ...loadOptions })).rowCount).toBe<number>();
// @ts-expect-error -- there is no such mode
await client.load({ table: 'orders', from: orders, mode: 'merge' });
expectType(sql.render(sql`SELECT 1`)).toBe<string>();
new Client({ agent: new Agent(), statementTimeout: 1 });
// @ts-expect-error -- the SQL cannot be passed twice
await client.query(query, { query });
// @ts-expect-error -- undefined is not a valid parameter
await client.query(sql`SELECT ${undefined}`);
// @ts-expect-error -- an export needs a destination
await client.export({ query });

{
  await using disposableClient = new Client('http://localhost:8080');
  await using session = disposableClient.session();
  await using statement = await session.execute({ query });
  statement.on('error', (error) => error instanceof PrestoError && expectType(error.code).toBe<string>());
}
