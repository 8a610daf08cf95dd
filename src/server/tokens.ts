// Bearer tokens, and the cookie that a browser trades one for.
import { createHash, createHmac, timingSafeEqual } from 'node:crypto';
import type { Context } from 'hono';
import { deleteCookie, getCookie, setCookie } from 'hono/cookie';
import type { Config } from '../config/schema.ts';
import { readToken, SCOPES, type Scope } from '../config/token.ts';
import type { Served } from './http.ts';

interface Token {
  secret: string;
  /** It is not the secret itself, since browsers send a cookie to every port of a host. */
  cookie: string;
  scopes: readonly Scope[];
}

const COOKIE = 'agent_state_metrics';
const COOKIE_SECONDS = 30 * 86_400;

/** Compares digests, so that the time taken shows neither the content nor the length. */
export function isSame(given: unknown, expected: string): boolean {
  const digest = (text: string): Buffer => createHash('sha256').update(text).digest();
  return typeof given === 'string' && timingSafeEqual(digest(given), digest(expected));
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

  /** False if `given` is no token of ours. */
  giveCookie(c: Context<Served>, given: string | undefined): boolean {
    const token = this.all.find(({ secret }) => isSame(given, secret));
    const secure = c.req.url.startsWith('https:');
    if (token) setCookie(c, COOKIE, token.cookie, { httpOnly: true, sameSite: 'Lax', secure, maxAge: COOKIE_SECONDS });
    return token !== undefined;
  }

  takeCookie(c: Context<Served>): void {
    deleteCookie(c, COOKIE);
  }

  private scopesOf(kind: 'secret' | 'cookie', given: string | undefined): Scope[] {
    return this.all.flatMap((token) => (isSame(given, token[kind]) ? token.scopes : []));
  }
}
