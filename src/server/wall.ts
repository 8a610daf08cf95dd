import { readFile } from 'node:fs/promises';
import type { Context } from 'hono';
import { inPackage } from '../base/package.ts';
import { type App, refuse, type Served } from './http.ts';

/** Browsers need compiled code, so these come from the build even when the server does not. */
const BUILT = inPackage('dist/');
const ASSET = /^wall\/(?:browser\/)?[a-z]+\.(?:js|css)$/;
const TYPES: Record<string, string> = { html: 'text/html', js: 'text/javascript', css: 'text/css' };
const POLICY =
  "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; frame-ancestors 'self'";

async function send(c: Context<Served>, path: string): Promise<Response> {
  const text = await readFile(new URL(path, BUILT), 'utf8').catch(() => refuse(404, 'No such file.'));
  return c.body(text, 200, {
    'Content-Type': `${TYPES[path.split('.').at(-1) ?? '']}; charset=utf-8`,
    'Content-Security-Policy': POLICY,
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
