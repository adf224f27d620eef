// Logs in with a token from an OAuth2 provider. When the token expires, even in the middle of a result, the client gets a new one.
import { Client } from 'presto-stream-client';

const { PRESTO_URL, TOKEN_URL, CLIENT_ID, CLIENT_SECRET } = process.env;

// The client calls this once, and again whenever the server answers 401, so it needs no cache.
async function fetchToken() {
  const body = new URLSearchParams({
    grant_type: 'client_credentials',
    client_id: CLIENT_ID,
    client_secret: CLIENT_SECRET,
  });
  const response = await fetch(TOKEN_URL, { method: 'POST', body });
  if (!response.ok) throw new Error(`the provider answered ${response.status}`);
  return (await response.json()).access_token;
}

const client = new Client({ url: PRESTO_URL, token: fetchToken });
const { rows } = await client.query('SELECT count(*) AS nations FROM tpch.tiny.nation');
console.log(rows);
