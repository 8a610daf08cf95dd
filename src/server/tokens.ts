// Bearer tokens, and the cookie that a browser trades one for.
import { createHash, createHmac, timingSafeEqual } from 'node:crypto';
import type { Context } from 'hono';
import { getCookie, setCookie } from 'hono/cookie';
import type { Config } from '../config/schema.ts';
import { readToken, SCOPES, type Scope } from '../config/token.ts';
import { refuse, type Served } from './http.ts';

interface Token {
  secret: string;
  /** It is not the secret itself, since browsers send a cookie to every port of a host. */
  cookie: string;
  scopes: readonly Scope[];
}

const COOKIE = 'agent_state_metrics';
const COOKIE_SECONDS = 30 * 86_400;
const MAX_FORM_BYTES = 8192;
const SIGN_IN = `<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta name="color-scheme" content="light dark"><title>Sign in · agent-state-metrics</title>
<form method="post" action="/login"><label>Token <input name="token" type="password" required autofocus></label>
<button>Sign in</button></form></html>`;

/** Compares digests, so that the time taken shows neither the content nor the length. */
export function isSame(given: unknown, expected: string): boolean {
  const digest = (text: string): Buffer => createHash('sha256').update(text).digest();
  return typeof given === 'string' && timingSafeEqual(digest(given), digest(expected));
}

/** A browser is shown the form to sign in with. */
export function askForToken(c: Context<Served>, error: string): Response {
  c.header('WWW-Authenticate', 'Bearer');
  return c.req.header('accept')?.includes('text/html') ? c.html(SIGN_IN, 401) : c.json({ error }, 401);
}

export class Tokens {
  private readonly all: Token[];

  /** Reads the files, and throws `UserError` if one holds no token. */
  constructor({ token_file, tokens }: Config) {
    const full = token_file === undefined ? [] : [{ file: token_file, scopes: SCOPES }];
    this.all = [...full, ...tokens].map(({ file, scopes }) => {
      const secret = readToken(file);
      return { secret, cookie: createHmac('sha256', secret).update(COOKIE).digest('hex'), scopes };
    });
  }

  get isEmpty(): boolean {
    return this.all.length === 0;
  }

  anyGrants(scope: Scope): boolean {
    return this.all.some(({ scopes }) => scopes.includes(scope));
  }

  /** Undefined if the request has no bearer token, and empty if it has a wrong one. */
  scopesOfBearer(c: Context<Served>): Scope[] | undefined {
    const bearer = /^Bearer +(.+)$/i.exec(c.req.header('authorization') ?? '')?.[1];
    return bearer === undefined || this.isEmpty ? undefined : this.scopesOf('secret', bearer);
  }

  scopesOfCookie(c: Context<Served>): Scope[] {
    return this.isEmpty ? [] : this.scopesOf('cookie', getCookie(c, COOKIE));
  }

  /** The answer to a request that signs in, and undefined for any other. */
  async signIn(c: Context<Served>): Promise<Response | undefined> {
    const { path, method } = c.req;
    const isForm = path === '/login' && method === 'POST';
    if (this.isEmpty || !(isForm || (path === '/' && c.req.query('token') !== undefined))) return undefined;
    if (isForm && !(Number(c.req.header('content-length')) <= MAX_FORM_BYTES)) refuse(413, 'The form is too large.');
    const given = isForm ? new URLSearchParams(await c.req.text()).get('token') : c.req.query('token');
    const token = this.all.find(({ secret }) => isSame(given, secret));
    if (!token) return c.html(SIGN_IN, 401);
    const secure = c.req.url.startsWith('https:');
    setCookie(c, COOKIE, token.cookie, { httpOnly: true, sameSite: 'Lax', secure, maxAge: COOKIE_SECONDS });
    return c.redirect('/', 303);
  }

  private scopesOf(kind: 'secret' | 'cookie', given: string | undefined): Scope[] {
    return this.all.flatMap((token) => (isSame(given, token[kind]) ? token.scopes : []));
  }
}
