// Who may ask what. Agents' sessions are private, and any web page can make a browser send requests to loopback.
import { createHash, createHmac, timingSafeEqual } from 'node:crypto';
import { BlockList, isIP } from 'node:net';
import type { Context, MiddlewareHandler } from 'hono';
import { getCookie, setCookie } from 'hono/cookie';
import { AGENTS } from '../agents/index.ts';
import type { Webhook } from '../agents/kit/agent.ts';
import type { Config } from '../config/schema.ts';
import { type App, readBody, refuse, remoteAddress, type Served } from './http.ts';

const HEALTH = /^\/-\/(?:healthy|ready)$/;
const FOR_OTHER_HOSTS = /^\/(?:metrics$|runbooks(?:\/|$))/;
const SIGNED = new Set(AGENTS.filter((agent) => agent.webhook).map((agent) => `/api/v1/hooks/${agent.name}`));
const COOKIE = 'agent_state_metrics';
const COOKIE_SECONDS = 30 * 86_400;
const SIGN_IN = `<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta name="color-scheme" content="light dark"><title>Sign in · agent-state-metrics</title>
<form method="post" action="/login"><label>Token <input name="token" type="password" required autofocus></label>
<button>Sign in</button></form></html>`;

/** Compares digests, so that the time taken shows neither the content nor the length. */
function isSame(given: unknown, expected: string): boolean {
  const digest = (text: string): Buffer => createHash('sha256').update(text).digest();
  return typeof given === 'string' && timingSafeEqual(digest(given), digest(expected));
}

const familyOf = (address: string): 'ipv4' | 'ipv6' => (isIP(address) === 6 ? 'ipv6' : 'ipv4');

function thisHost(networks: readonly string[]): BlockList {
  const list = new BlockList();
  for (const network of ['127.0.0.0/8', '::1/128', ...networks]) {
    const [address = '', bits] = network.split('/');
    list.addSubnet(address, Number(bits), familyOf(address));
  }
  return list;
}

export function guard(app: App, config: Config, token: string | undefined): void {
  const local = thisHost(config.trusted_networks);
  const allowedNames = new Set(config.allowed_hosts.map((name) => name.toLowerCase()));
  const isListed = (url: URL): boolean => allowedNames.has(url.hostname) || allowedNames.has(url.host);
  // A page can point a name of its own at this host, but it cannot own an address or `localhost`.
  const isAllowedHost = (url: URL): boolean =>
    isListed(url) || url.hostname === 'localhost' || isIP(url.hostname.replace(/^\[|\]$/g, '')) !== 0;

  const refuseForeignPages: MiddlewareHandler<Served> = async (c, next) => {
    const origin = c.req.header('origin');
    const page = URL.parse(origin ?? '');
    if (origin !== undefined && !(page && (page.host === new URL(c.req.url).host || isListed(page)))) {
      refuse(403, 'Requests from other web sites are refused. If this one is yours, add it to allowed_hosts.');
    }
    await next();
  };

  const requireThisHost: MiddlewareHandler<Served> = async (c, next) => {
    if (HEALTH.test(c.req.path) || FOR_OTHER_HOSTS.test(c.req.path)) return next();
    const address = remoteAddress(c);
    if (!isIP(address) || !local.check(address, familyOf(address))) {
      refuse(403, 'From another host, this route needs a token. Set token_file, or add to trusted_networks.');
    }
    if (!isAllowedHost(new URL(c.req.url))) refuse(403, 'This Host header is not in allowed_hosts.');
    await next();
  };

  const admit = token === undefined ? requireThisHost : requireToken(token);
  // With a secret, these routes read their bodies through `readSignedBody`, which is their only check.
  const isSigned = ({ req }: Context<Served>): boolean =>
    config.webhook_secret_file !== undefined && req.method === 'POST' && SIGNED.has(req.path);
  app.use(refuseForeignPages, (c, next) => (isSigned(c) ? next() : admit(c, next)));
}

export async function readSignedBody(c: Context<Served>, webhook: Webhook, secret: string): Promise<Buffer> {
  const { signatureHeader, signaturePrefix } = webhook;
  const given = c.req.header(signatureHeader) ?? refuse(401, `This route needs a signature in ${signatureHeader}.`);
  // The signature is of the bytes as sent, and nothing is unpacked for a sender who is not yet known.
  if ((c.req.header('content-encoding') ?? 'identity') !== 'identity') refuse(415, 'Send a signed body uncompressed.');
  const body = await readBody(c);
  if (!isSame(given, signaturePrefix + createHmac('sha256', secret).update(body).digest('hex'))) {
    refuse(401, `${signatureHeader} does not match the body and the secret in webhook_secret_file.`);
  }
  return body;
}

function requireToken(token: string): MiddlewareHandler<Served> {
  // The cookie is not the token, since browsers send it to every port of a host.
  const pass = createHmac('sha256', token).update(COOKIE).digest('hex');
  const signIn = (c: Context<Served>, given: unknown): Response => {
    if (!isSame(given, token)) return c.html(SIGN_IN, 401);
    const secure = c.req.url.startsWith('https:');
    setCookie(c, COOKIE, pass, { httpOnly: true, sameSite: 'Lax', secure, maxAge: COOKIE_SECONDS });
    return c.redirect('/', 303);
  };
  return async (c, next) => {
    const { path, method } = c.req;
    if (path === '/login' && method === 'POST') {
      if (!(Number(c.req.header('content-length')) <= 8192)) refuse(413, 'The form is too large.');
      return signIn(c, new URLSearchParams(await c.req.text()).get('token'));
    }
    if (path === '/' && c.req.query('token') !== undefined) return signIn(c, c.req.query('token'));
    const bearer = /^Bearer +(.+)$/i.exec(c.req.header('authorization') ?? '')?.[1];
    if (HEALTH.test(path) || isSame(bearer, token) || isSame(getCookie(c, COOKIE), pass)) return next();
    c.header('WWW-Authenticate', 'Bearer');
    if (c.req.header('accept')?.includes('text/html')) return c.html(SIGN_IN, 401);
    return c.json({ error: 'This collector needs its token, as "Authorization: Bearer TOKEN".' }, 401);
  };
}
