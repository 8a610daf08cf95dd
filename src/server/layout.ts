// The frame around every page but the wall. Links are relative, so that a proxy may serve the site under a prefix.
import type { Context } from 'hono';
import { html } from 'hono/html';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import type { Served } from './http.ts';

type Html = ReturnType<typeof html>;

interface Page {
  title: string;
  /** The class of the main element. */
  kind: 'prose' | 'notice' | 'session';
  content: Html;
}

export const PAGE_HEADERS = {
  'Content-Security-Policy':
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors 'self'",
  'X-Content-Type-Options': 'nosniff',
  'Cache-Control': 'no-cache',
};

export function wantsPage(c: Context<Served>): boolean {
  return c.req.header('accept')?.includes('text/html') ?? false;
}

/** The way from the page that was asked for to the wall. */
export function rootOf(c: Context<Served>): string {
  return '../'.repeat(new URL(c.req.url).pathname.split('/').length - 2) || './';
}

export async function sendPage(c: Context<Served>, page: Page, status: ContentfulStatusCode = 200): Promise<Response> {
  const root = rootOf(c);
  const assets = `${root}assets/wall/browser`;
  const isSession = page.kind === 'session';
  const signOut = html`<form method="post" action="${root}logout"><button class="panel">Sign out</button></form>`;
  const text = await html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>${page.title} · agent-state-metrics</title>
<link id="icon" rel="icon" href="data:,">
<link rel="stylesheet" href="${assets}/theme.css"><link rel="stylesheet" href="${assets}/page.css">
${isSession && html`<link rel="stylesheet" href="${assets}/session.css">`}
<script type="module" src="${assets}/${isSession ? 'session' : 'theme'}.js"></script>
</head>
<body>
<header class="site">
<nav aria-label="Site"><a href="${root}">Wall</a> <a href="${root}runbooks">Runbooks</a></nav>
${c.var.isSignedIn && signOut}
<button id="theme" class="panel" type="button" aria-label="Switch between light and dark">◐</button>
</header>
<main class="${page.kind}">${page.content}</main>
</body>
</html>`;
  return c.html(text, status, PAGE_HEADERS);
}

export function sendErrorPage(c: Context<Served>, status: ContentfulStatusCode, message: string): Promise<Response> {
  const title = status === 404 ? 'No such page' : 'This page cannot be shown';
  const content = html`<section class="panel"><h1>${title}</h1><p class="soft">${message}</p>
<p><a href="${rootOf(c)}">Go to the wall</a></p></section>`;
  return sendPage(c, { title, kind: 'notice', content }, status);
}
