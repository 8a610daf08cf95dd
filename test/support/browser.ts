import { once } from 'node:events';
import { createServer, request } from 'node:http';
import type { AddressInfo } from 'node:net';
import { type Browser, type BrowserContextOptions, chromium } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { chromiumPath } from './stack/obtain.ts';
import { until } from './until.ts';

/** A name for loopback that Chromium takes for another host, and so gives no clipboard API and no notifications. */
export const OTHER_HOST = 'wall.test';

/** One Chromium for a test file. A page fails its test if it throws, breaks its policy or asks for anything outside `site`. */
export function useBrowser() {
  let browser: Browser;
  beforeAll(async () => {
    const args = [`--host-resolver-rules=MAP ${OTHER_HOST} 127.0.0.1`];
    browser = await chromium.launch({ executablePath: await chromiumPath(), args });
  });
  afterAll(() => browser.close());

  return async (site: string, path: string, options: BrowserContextOptions = {}) => {
    const context = await browser.newContext({ viewport: { width: 1440, height: 900 }, ...options });
    const page = await context.newPage();
    const faults: string[] = [];
    page.on('pageerror', (error) => faults.push(error.message));
    page.on('console', (message) => message.text().includes('Content Security') && faults.push(message.text()));
    page.on('request', (asked) => asked.url().startsWith(`${site}/`) || faults.push(asked.url()));
    onTestFinished(async () => {
      await context.close();
      expect(faults).toEqual([]);
    });
    const response = await page.goto(site + path);
    const shows = (selector: string, text: string) =>
      until(async () => {
        expect(await page.locator(selector).filter({ visible: true }).first().innerText()).toContain(text);
      });
    const width = () => page.evaluate(() => document.documentElement.scrollWidth);
    return { page, response, shows, width };
  };
}

/** Serves `url` under a path prefix, as a reverse proxy would. */
export async function underPrefix(url: string) {
  const prefix = '/tools/agents';
  const proxy = createServer((asked, answer) => {
    const { method, headers } = asked;
    const onward = request(url + asked.url?.slice(prefix.length), { method, headers }, (reply) =>
      reply.pipe(answer.writeHead(reply.statusCode ?? 502, reply.headers)),
    );
    asked.pipe(onward.on('error', () => answer.destroy()));
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => proxy.close().closeAllConnections());
  return `http://127.0.0.1:${(proxy.address() as AddressInfo).port}${prefix}`;
}
