// The pages for people: the runbooks that alerts link to, the wall, and each session's page.
import { readdir, readFile } from 'node:fs/promises';
import type { Context } from 'hono';
import { html, raw } from 'hono/html';
import { inPackage } from '../base/package.ts';
import { type App, refuse, type Served } from './http.ts';
import { PAGE_HEADERS, rootOf, sendPage } from './layout.ts';

const RUNBOOKS = inPackage('runbooks/');

async function alertNames(): Promise<string[]> {
  return (await readdir(RUNBOOKS)).filter((file) => file.endsWith('.md')).map((file) => file.slice(0, -'.md'.length));
}

const readRunbook = (name: string): Promise<string> => readFile(new URL(`${name}.md`, RUNBOOKS), 'utf8');

/** Headings get the ids that GitHub gives them, so that one link serves in both places. */
async function render(markdown: string): Promise<string> {
  const { marked } = await import('marked');
  const idOf = (heading: string): string => heading.toLowerCase().replaceAll(' ', '-');
  return (await marked(markdown)).replace(
    /<(h[23])>([\w ]+)</g,
    (_, tag, text) => `<${tag} id="${idOf(text)}">${text}<`,
  );
}

async function sendIndex(c: Context<Served>): Promise<Response> {
  const entries = (await alertNames()).map(async (name) => {
    const [, firstSentence = ''] = /## Meaning\s+(.+?\.)\s/s.exec(await readRunbook(name)) ?? [];
    return html`<div><dt><a href="${rootOf(c)}runbooks/${name}">${name}</a></dt>
<dd class="soft">${raw(await render(firstSentence))}</dd></div>`;
  });
  const content = html`<h1>Runbooks</h1><p>What to do when an alert fires.</p>
<dl class="index">${await Promise.all(entries)}</dl>`;
  return sendPage(c, { title: 'Runbooks', kind: 'prose', content });
}

export function addRunbookRoutes(app: App): void {
  app.on('GET', ['/runbooks', '/runbooks/'], sendIndex);
  app.on('GET', ['/runbooks/:alert', '/runbooks/:alert/'], async (c) => {
    const name = c.req.param('alert');
    if (!(await alertNames()).includes(name)) refuse(404, 'No such runbook. They are listed at /runbooks.');
    return sendPage(c, { title: name, kind: 'prose', content: raw(await render(await readRunbook(name))) });
  });
}

/** Browsers need compiled code, so these come from the build even when the server does not. */
const BUILT = inPackage('dist/');
const ASSET = /^wall\/(?:browser\/)?[a-z-]+\.(?:js|css)$/;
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
