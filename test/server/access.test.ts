import { request } from 'node:http';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { SCOPES } from '../../src/config/token.ts';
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

test('once a token is set, the metrics need it too, and a browser can trade it for a cookie', async () => {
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

const ROUTES = {
  metrics: ['GET', '/metrics'],
  events: ['POST', '/api/v1/events'],
  hooks: ['POST', '/api/v1/hooks/codex'],
  logs: ['POST', '/v1/logs'],
  wall: ['GET', '/'],
  sessions: ['GET', '/api/v1/sessions'],
  wakes: ['GET', '/api/v1/wakes'],
  arm: ['POST', '/api/v1/wakes'],
  poll: ['GET', '/api/v1/wakes/x'],
  cancel: ['DELETE', '/api/v1/wakes/x'],
  dismiss: ['POST', '/api/v1/sessions/x/dismiss'],
  reload: ['POST', '/-/reload'],
};

async function admitted(url: string, headers: Record<string, string>) {
  const names = [];
  for (const [name, [method, path]] of Object.entries(ROUTES)) {
    if (![401, 403].includes(await statusOf(url + path, headers, method))) names.push(name);
  }
  return names.join(' ');
}

const scoped = (scope: string) => ({ file: append(join(scratchFolder(), 'token'), `for-${scope}\n`), scopes: [scope] });

test.each([
  ['scrape', 'metrics'],
  ['report', 'events hooks logs arm poll cancel'],
  ['read', 'wall sessions wakes poll'],
  ['manage', 'arm poll cancel dismiss reload'],
  ['nothing', ''],
])('a token for %s admits only to: %s', async (scope, routes) => {
  const { url } = await startCollector({ config: { tokens: SCOPES.map(scoped) } });
  expect(await admitted(url, { authorization: `Bearer for-${scope}` })).toBe(routes);
});

test("with only scoped tokens, the collector's own user needs none", async () => {
  const { url } = await startCollector({ config: { tokens: SCOPES.map(scoped) } });
  expect(await admitted(url, {})).toBe(Object.keys(ROUTES).join(' '));
});

test('a cookie has the scopes of the token that it was traded for, and runbooks need neither', async () => {
  const { url } = await startCollector({ config: { token_file: scoped('all').file, tokens: [scoped('read')] } });
  const signedIn = await fetch(`${url}/?token=for-read`, { redirect: 'manual' });
  const [cookie] = signedIn.headers.get('set-cookie').split(';');
  expect(await admitted(url, { cookie })).toBe('wall sessions wakes poll');
  expect(await admitted(url, {})).toBe('');
  expect(await statusOf(`${url}/runbooks/AgentStalled`)).toBe(200);
});

test('a scope that does not exist stops the start, naming those that do', async () => {
  await expect(startCollector({ config: { tokens: [scoped('write')] } })).rejects.toThrow(/scrape, report, read/);
});
