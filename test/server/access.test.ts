import { request } from 'node:http';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startCollector } from '../support/collector.ts';
import { append, scratchFolder } from '../support/files.ts';

/** `fetch` will not send a Host of our choosing. */
function statusOf(url: string, headers: Record<string, string> = {}, method = 'GET') {
  return new Promise((resolve, reject) => {
    request(url, { headers, method }, (response) => resolve(response.resume().statusCode))
      .on('error', reject)
      .end();
  });
}

test('requests that a foreign web page could make are refused', async () => {
  const { url } = await startCollector({ config: { allowed_hosts: ['agents.example.com'] } });
  expect(await statusOf(`${url}/api/v1/events`, { origin: 'https://other.example' }, 'POST')).toBe(403);
  expect(await statusOf(`${url}/api/v1/events`, { origin: 'null' }, 'POST')).toBe(403);
  expect(await statusOf(`${url}/api/v1/events`, { origin: url }, 'POST')).toBe(200);
  expect(await statusOf(`${url}/api/v1/sessions`, { host: 'other.example' })).toBe(403);
  expect(await statusOf(`${url}/api/v1/sessions`, { host: 'agents.example.com:9464' })).toBe(200);
  expect(await statusOf(`${url}/metrics`, { host: 'other.example' })).toBe(200);
});

test('once a token is set, all but health need it, and a browser can trade it for a cookie', async () => {
  const file = append(join(scratchFolder(), 'token'), Buffer.from('\ufeffs3cret\r\n', 'utf16le'));
  const { url, logs } = await startCollector({ config: { token_file: file } });
  expect(await statusOf(`${url}/-/healthy`)).toBe(200);
  expect(await statusOf(`${url}/metrics`)).toBe(401);
  expect(await statusOf(`${url}/metrics`, { authorization: 'Bearer s3cre' })).toBe(401);
  expect(await statusOf(`${url}/metrics`, { authorization: 'Bearer s3cret' })).toBe(200);

  const signIn = (token: string) =>
    fetch(`${url}/login`, { method: 'POST', body: new URLSearchParams({ token }), redirect: 'manual' });
  expect((await signIn('wrong')).status).toBe(401);
  const [cookie = ''] = (await signIn('s3cret')).headers.get('set-cookie')?.split(';') ?? [];
  expect(await statusOf(`${url}/api/v1/sessions`, { cookie })).toBe(200);
  expect(cookie + JSON.stringify(logs)).not.toContain('s3cret');
});
