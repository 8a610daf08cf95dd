// The pages that alerts link to, from the Markdown files shipped in runbooks/.

import { readdir, readFile } from 'node:fs/promises';
import { inPackage } from '../base/package.ts';
import { type App, refuse } from './http.ts';

const FOLDER = inPackage('runbooks/');
const HEADERS = { 'Content-Security-Policy': "default-src 'none'; style-src 'unsafe-inline'" };
const STYLE = `body { font: 16px/1.5 system-ui, sans-serif; max-width: 46rem; margin: 2rem auto; padding: 0 1rem }
h1 { overflow-wrap: anywhere } pre { background: #8882; padding: .75rem; overflow-x: auto }
table { border-collapse: collapse }
th, td { border-bottom: 1px solid #8886; padding: .3rem 1rem .3rem 0; text-align: left; vertical-align: top }`;

async function alertNames(): Promise<string[]> {
  return (await readdir(FOLDER)).filter((file) => file.endsWith('.md')).map((file) => file.slice(0, -'.md'.length));
}

async function page(title: string, markdown: string): Promise<string> {
  const { marked } = await import('marked');
  return `<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta name="color-scheme" content="light dark"><title>${title} · agent-state-metrics</title><style>${STYLE}</style>
<main>${await marked(markdown)}</main></html>`;
}

export function addRunbookRoutes(app: App): void {
  app.get('/runbooks', async (c) => {
    const links = (await alertNames()).map((name) => `- [${name}](runbooks/${name})`);
    return c.html(await page('Runbooks', ['# Runbooks', ...links].join('\n')), 200, HEADERS);
  });
  app.get('/runbooks/:alert', async (c) => {
    const name = c.req.param('alert');
    if (!(await alertNames()).includes(name)) refuse(404, 'No such runbook. They are listed at /runbooks.');
    return c.html(await page(name, await readFile(new URL(`${name}.md`, FOLDER), 'utf8')), 200, HEADERS);
  });
}
