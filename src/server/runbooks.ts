// The runbooks that alerts link to, as pages.
import { readdir, readFile } from 'node:fs/promises';
import type { Context } from 'hono';
import { html, raw } from 'hono/html';
import { inPackage } from '../base/package.ts';
import { type App, refuse, type Served } from './http.ts';
import { rootOf, sendPage } from './layout.ts';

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
