// The pages for people: the runbooks that alerts link to, and the wall.
import { readdir, readFile } from 'node:fs/promises';
import type { Context } from 'hono';
import { inPackage } from '../base/package.ts';
import { type App, refuse, type Served } from './http.ts';

const RUNBOOKS = inPackage('runbooks/');
const RUNBOOK_HEADERS = { 'Content-Security-Policy': "default-src 'none'; style-src 'unsafe-inline'" };
const RUNBOOK_STYLE = `body { font: 16px/1.5 system-ui, sans-serif; max-width: 46rem; margin: 2rem auto; padding: 0 1rem }
h1 { overflow-wrap: anywhere } pre { background: #8882; padding: .75rem; overflow-x: auto }
table { border-collapse: collapse }
th, td { border-bottom: 1px solid #8886; padding: .3rem 1rem .3rem 0; text-align: left; vertical-align: top }`;

async function alertNames(): Promise<string[]> {
  return (await readdir(RUNBOOKS)).filter((file) => file.endsWith('.md')).map((file) => file.slice(0, -'.md'.length));
}

async function page(title: string, markdown: string): Promise<string> {
  const { marked } = await import('marked');
  return `<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta name="color-scheme" content="light dark"><title>${title} · agent-state-metrics</title><style>${RUNBOOK_STYLE}</style>
<main>${await marked(markdown)}</main></html>`;
}

export function addRunbookRoutes(app: App): void {
  app.get('/runbooks', async (c) => {
    const links = (await alertNames()).map((name) => `- [${name}](runbooks/${name})`);
    return c.html(await page('Runbooks', ['# Runbooks', ...links].join('\n')), 200, RUNBOOK_HEADERS);
  });
  app.get('/runbooks/:alert', async (c) => {
    const name = c.req.param('alert');
    if (!(await alertNames()).includes(name)) refuse(404, 'No such runbook. They are listed at /runbooks.');
    return c.html(await page(name, await readFile(new URL(`${name}.md`, RUNBOOKS), 'utf8')), 200, RUNBOOK_HEADERS);
  });
}

/** Browsers need compiled code, so these come from the build even when the server does not. */
const BUILT = inPackage('dist/');
const ASSET = /^wall\/(?:browser\/)?[a-z]+\.(?:js|css)$/;
const TYPES: Record<string, string> = { html: 'text/html', js: 'text/javascript', css: 'text/css' };
const WALL_POLICY =
  "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; frame-ancestors 'self'";

async function send(c: Context<Served>, path: string): Promise<Response> {
  const text = await readFile(new URL(path, BUILT), 'utf8').catch(() => refuse(404, 'No such file.'));
  return c.body(text, 200, {
    'Content-Type': `${TYPES[path.split('.').at(-1) ?? '']}; charset=utf-8`,
    'Content-Security-Policy': WALL_POLICY,
    'X-Content-Type-Options': 'nosniff',
    'Cache-Control': 'no-cache',
  });
}

export function addWallRoutes(app: App): void {
  app.get('/', (c) => send(c, 'wall/browser/index.html'));
  app.get('/assets/:path{.+}', (c) => {
    const path = c.req.param('path');
    return ASSET.test(path) ? send(c, path) : refuse(404, 'No such file.');
  });
}
