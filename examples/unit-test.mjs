// Tests a function against a stub, with no server. Run it with `node --test unit-test.mjs`.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import nock from 'nock';
import { Client } from 'presto-stream-client';

async function namesInRegion(client, region) {
  const { rows } = await client.query('SELECT name FROM nation WHERE regionkey = ?', [region]);
  return rows.map((row) => row.name);
}

const SERVER = 'http://trino.invalid:8080';
nock.disableNetConnect();

test('returns the names', async () => {
  nock(SERVER)
    .post('/v1/statement', /FROM nation/)
    .reply(200, {
      id: 'q1',
      columns: [{ name: 'name', type: 'varchar' }],
      data: [['PERU'], ['CANADA']],
      stats: { state: 'FINISHED' },
    });
  assert.deepEqual(await namesInRegion(new Client(SERVER), 1), ['PERU', 'CANADA']);
});

test('passes a failure on', async () => {
  nock(SERVER)
    .post('/v1/statement')
    .reply(200, { id: 'q2', error: { errorName: 'TABLE_NOT_FOUND', message: 'no such table' } });
  await assert.rejects(namesInRegion(new Client(SERVER), 1), { code: 'TABLE_NOT_FOUND' });
});
