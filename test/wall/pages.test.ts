import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import type { Page } from 'playwright-core';
import { expect, test } from 'vitest';
import { underPrefix, useBrowser } from '../support/browser.ts';
import { startCollector } from '../support/collector.ts';
import { append, scratchFolder } from '../support/files.ts';
import { inRepository } from '../support/generated.ts';

const open = useBrowser();
const PHONE = { viewport: { width: 360, height: 740 } };
const ALERTS = readdirSync(inRepository('runbooks')).map((file) => file.replace('.md', ''));

const tokenFile = (secret: string) => append(join(scratchFolder(), 'token'), `${secret}\n`);
const startGuarded = () =>
  startCollector({
    config: { token_file: tokenFile('s3cret'), tokens: [{ file: tokenFile('scraper'), scopes: ['scrape'] }] },
  });
const backgroundOf = (page: Page) => page.evaluate(() => getComputedStyle(document.body).backgroundColor);

async function signIn(page: Page, token: string) {
  await page.getByLabel('Token').fill(token);
  await Promise.all([page.waitForEvent('load'), page.keyboard.press('Enter')]);
}

test('a wrong token gives a message on a styled form, as does one that may not read', async () => {
  const { url } = await startGuarded();
  const { page, shows, width } = await open(url, '/', { ...PHONE, colorScheme: 'dark' });
  expect(await page.getByRole('alert').count()).toBe(0);
  await signIn(page, 'guess');
  await shows('[role=alert]', 'That token is wrong');
  expect([await backgroundOf(page), await width()]).toEqual(['rgb(14, 17, 22)', 360]);
  expect(await page.content()).not.toContain('guess');
  await signIn(page, 'scraper');
  await shows('[role=alert]', 'the scope "read"');
  expect(await width()).toBe(360);
  await signIn(page, 's3cret');
  await shows('#verdict', 'No sessions yet');
});

test.each([
  ['directly', async (url: string) => url],
  ["behind a proxy's prefix", underPrefix],
])('signing in %s leads to the page that was asked for, and signing out locks it again', async (_, reach) => {
  const site = await reach((await startGuarded()).url);
  const path = '/sessions/ci%2F50%25?agent=a%26b';
  const { page, shows } = await open(site, path);
  await signIn(page, 'guess');
  await signIn(page, 's3cret');
  expect(page.url()).toBe(site + path);
  await page.getByRole('link', { name: 'Runbooks' }).click();
  await page.getByRole('link', { name: 'AgentStalled' }).click();
  await page.getByRole('button', { name: 'Sign out' }).click();
  await shows('h1', 'Sign in');
  expect(await page.context().cookies()).toEqual([]);
  expect((await page.goto(site + path))?.status()).toBe(401);
});

test('signing in only ever leads to a page of this site, with no token in its address', async () => {
  const { url } = await startGuarded();
  const landing = async (path: string, init?: RequestInit) => {
    const response = await fetch(url + path, { ...init, redirect: 'manual' });
    expect(response.status).toBe(303);
    return new URL(response.headers.get('location'), `${url}/prefix${path}`).href;
  };
  const wanted = ['https://other.example', '//other.example', '/\\other.example', '/.//other.example', '/a/../..'];
  for (const next of [...wanted, 'javascript:alert(1)', 'x:/..\\..\\a', 'http://', '/login', '/?token=s3cret']) {
    const body = new URLSearchParams({ token: 's3cret', next });
    expect(await landing('/login', { method: 'POST', body }), next).toBe(`${url}/prefix/`);
  }
  expect(await landing('/?token=s3cret&a=1')).toBe(`${url}/prefix/?a=1`);
});

test('only a browser with a good cookie is told that it is signed in', async () => {
  const { url } = await startGuarded();
  const cookie = (await fetch(`${url}/?token=s3cret`, { redirect: 'manual' })).headers.get('set-cookie').split(';')[0];
  const told = async (headers) => (await fetch(`${url}/api/v1/sessions`, { headers })).headers.has('x-signed-in');
  const callers = [{ cookie }, { cookie: `${cookie}0` }, { authorization: 'Bearer s3cret' }];
  expect(await Promise.all(callers.map(told))).toEqual([true, false, false]);
});

test('every runbook opens with no token, starts with steps, links to the wall and the list, and fits a phone', async () => {
  const { url } = await startGuarded();
  const { page, width } = await open(url, '/runbooks', PHONE);
  for (const name of ALERTS) {
    await page.goto(`${url}/runbooks/${name}`);
    expect(await page.locator('h1 + h2 + ol > li').count(), name).toBeGreaterThan(1);
    expect(await page.locator('nav a').evaluateAll((links) => links.map((a) => a.href))).toEqual([
      `${url}/`,
      `${url}/runbooks`,
    ]);
    expect(await width(), name).toBe(360);
  }
  expect(await page.getByRole('button', { name: 'Sign out' }).count()).toBe(0);
});

test('a runbook has the theme that was chosen on the wall, and its own links lead somewhere', async () => {
  const { url } = await startCollector();
  const { page } = await open(url, '/', { colorScheme: 'light' });
  await page.locator('#theme').click();
  const walls = await backgroundOf(page);
  await page.goto(`${url}/runbooks/AgentExporterBlind`);
  expect([walls, await backgroundOf(page)]).toEqual(['rgb(14, 17, 22)', 'rgb(14, 17, 22)']);
  await page.getByRole('link', { name: 'missed' }).click();
  expect(await page.locator(':target').innerText()).toBe('Missed records');
});

test.each(['/runbooks', '/runbooks/'])('%s lists each alert with its meaning', async (path) => {
  const site = await underPrefix((await startGuarded()).url);
  const { page, shows, width } = await open(site, path, PHONE);
  const meanings = await page.locator('dd').allInnerTexts();
  expect(await page.locator('dt').allInnerTexts()).toEqual(ALERTS);
  expect(meanings.filter((meaning) => !/^[A-Z].+\.$/.test(meaning.trim()))).toEqual([]);
  expect(meanings[ALERTS.indexOf('AgentSpendHigh')]).toContain('faster than alerts.spend.usd_per_hour.');
  expect(await width()).toBe(360);
  await page.getByRole('link', { name: 'AgentStalled' }).click();
  await shows('ol', 'agent-state-metrics explain SESSION');
});

test.each(['/no/such/page', '/runbooks/AgentUnheardOf'])(
  '%s is a page to a browser and JSON to a program',
  async (path) => {
    const { url } = await startCollector();
    const { page, response, shows } = await open(url, path);
    expect(response?.status()).toBe(404);
    await shows('h1', 'No such page');
    await page.getByRole('link', { name: 'Go to the wall' }).click();
    await shows('#verdict', 'No sessions yet');
    expect(await (await fetch(url + path)).json()).toEqual({ error: expect.stringContaining('No such') });
  },
);
