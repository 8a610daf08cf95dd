// The wall, each session's page, and their scripts and styles.
import { readFile } from 'node:fs/promises';
import type { Context } from 'hono';
import { html, raw } from 'hono/html';
import { inPackage } from '../base/package.ts';
import { type App, refuse, type Served } from './http.ts';
import { PAGE_HEADERS, rootOf, sendPage } from './layout.ts';

/** Browsers need compiled code, so these come from the build even when the server does not. */
const BUILT = inPackage('dist/');
const ASSET = /^(?:wall\/(?:browser\/)?[a-z-]+\.(?:js|css)|base\/shell\.js)$/;
const TYPES: Record<string, string> = { html: 'text/html', js: 'text/javascript', css: 'text/css' };

async function send(c: Context<Served>, path: string): Promise<Response> {
  const text = await readFile(new URL(path, BUILT), 'utf8').catch(() => refuse(404, 'No such file.'));
  return c.body(text, 200, {
    'Content-Type': `${TYPES[path.split('.').at(-1) ?? '']}; charset=utf-8`,
    ...PAGE_HEADERS,
  });
}

export function addWallRoutes(app: App): void {
  app.get('/', (c) => send(c, 'wall/browser/index.html'));
  app.on('GET', ['/sessions', '/sessions/'], (c) => c.redirect(rootOf(c)));
  // A proxy may have decoded the slashes in an id.
  app.get('/sessions/:id{.+}', async (c) => {
    const parts = raw(await readFile(new URL('wall/browser/session.html', BUILT), 'utf8'));
    const content = html`<div id="asked" data-id="${c.req.param('id')}">${parts}</div>`;
    return sendPage(c, { title: 'Session', kind: 'session', content });
  });
  app.get('/assets/:path{.+}', (c) => {
    const path = c.req.param('path');
    return ASSET.test(path) ? send(c, path) : refuse(404, 'No such file.');
  });
}
