// Who may ask what. Agents' sessions are private, other users of a host share its loopback, and any web page can make
// a browser send requests there.
import { createHmac } from 'node:crypto';
import { BlockList, isIP, type Socket } from 'node:net';
import type { Context, MiddlewareHandler } from 'hono';
import { AGENTS } from '../agents/index.ts';
import type { Webhook } from '../agents/kit/agent.ts';
import type { Config } from '../config/schema.ts';
import type { Scope } from '../config/token.ts';
import { isLoopback, OWN_UID, peers } from '../probes/process/peer.ts';
import { type App, readBody, refuse, remoteAddress, type Served } from './http.ts';
import { wantsPage } from './layout.ts';
import { askForToken, signInOrOut } from './sign-in.ts';
import { isSame, type Tokens } from './tokens.ts';

/** The assets are the same in every installation, and runbooks and the sign-in form need them. */
const OPEN_TO_ALL = /^\/(?:-\/(?:healthy|ready)$|assets\/|runbooks(?:\/|$))/;
const SIGNED = new Set(AGENTS.filter((agent) => agent.webhook).map((agent) => `/api/v1/hooks/${agent.name}`));

/** The first match gives the scopes of which a request needs one. With no match, it needs `manage`. */
const ROUTE_SCOPES: [route: RegExp, scopes: Scope[]][] = [
  [/^\w+ \/metrics$/, ['scrape']],
  [/^POST \/(?:api\/v1\/(?:events$|hooks\/)|v1\/)/, ['report']],
  // `wait` arms a wake, polls it and cancels it, and its session is parked meanwhile.
  [/^GET \/api\/v1\/wakes\/./, ['report', 'read', 'manage']],
  [/^(?:POST|DELETE) \/api\/v1\/wakes/, ['report', 'manage']],
  [/^(?:GET|HEAD) /, ['read']],
];

const REFUSALS = {
  noToken: 'This collector needs its token, as "Authorization: Bearer TOKEN".',
  wrongToken: 'This collector knows no such token.',
  otherHost: 'From another host, this route needs a token. Set tokens, or add to trusted_networks.',
  otherUser:
    'This collector is another user\'s. Start your own on another port with "serve --listen", and give that address in AGENT_STATE_METRICS_URL.',
  unknownUser:
    'The system does not show this connection as that of the collector\'s own user, so this route needs a token. Set "tokens".',
};

const familyOf = (address: string): 'ipv4' | 'ipv6' => (isIP(address) === 6 ? 'ipv6' : 'ipv4');

function networksOf(networks: readonly string[]): BlockList {
  const list = new BlockList();
  for (const network of networks) {
    const [address = '', bits] = network.split('/');
    list.addSubnet(address, Number(bits), familyOf(address));
  }
  return list;
}

const connectionUsers = new WeakMap<Socket, Promise<number | undefined>>();

/** Asked once a connection. */
function userOf(socket: Socket): Promise<number | undefined> {
  if (!connectionUsers.has(socket)) connectionUsers.set(socket, peers.clientUser(socket));
  return connectionUsers.get(socket) as Promise<number | undefined>;
}

export function guard(app: App, config: Config, tokens: Tokens): void {
  const trusted = networksOf(config.trusted_networks);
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

  /** Judges a request with no token by where it comes from. Resolves to why it is refused, if it is. */
  const judgeBySender = async (c: Context<Served>, needed: Scope[]): Promise<string | undefined> => {
    // A proxy on this host can make anyone look like the collector's own user.
    if (config.token_file !== undefined) return REFUSALS.noToken;
    const address = remoteAddress(c);
    const isTrusted = isIP(address) !== 0 && trusted.check(address, familyOf(address));
    const isNear = isTrusted || isLoopback(address);
    if (needed.includes('scrape')) return isNear || !tokens.anyGrants('scrape') ? undefined : REFUSALS.noToken;
    if (!isNear) return REFUSALS.otherHost;
    if (!isAllowedHost(new URL(c.req.url))) refuse(403, 'This Host header is not in allowed_hosts.');
    if (isTrusted) return undefined;
    const user = await userOf(c.env.incoming.socket);
    if (user === OWN_UID || user === 0) return undefined;
    if (user === undefined) return REFUSALS.unknownUser;
    if (config.homes.length === 0) return REFUSALS.otherUser;
    c.set('onlyOwner', user);
    return undefined;
  };

  const admit: MiddlewareHandler<Served> = async (c, next) => {
    const { method, path } = c.req;
    const ofCookie = tokens.scopesOfCookie(c);
    if (ofCookie.length > 0) {
      c.set('isSignedIn', true);
      // Scripts cannot read the cookie, so this is how the wall knows to offer signing out.
      c.header('X-Signed-In', 'true');
    }
    // With a secret, these routes read their bodies through `readSignedBody`, which is their only check.
    const isSigned = config.webhook_secret_file !== undefined && method === 'POST' && SIGNED.has(path);
    if (isSigned || OPEN_TO_ALL.test(path)) return next();
    const answer = await signInOrOut(c, tokens);
    if (answer) return answer;

    const needed = ROUTE_SCOPES.find(([route]) => route.test(`${method} ${path}`))?.[1] ?? ['manage'];
    const bearer = tokens.scopesOfBearer(c);
    if (bearer?.length === 0) return askForToken(c, REFUSALS.wrongToken);
    const held = bearer ?? ofCookie;
    if (held.some((scope) => needed.includes(scope))) return next();
    // A browser sends its cookie unasked, so that takes nothing from what the sender could do without it.
    const lacksScope = `This route needs a token with the scope "${needed[0]}".`;
    const refusal = bearer ? lacksScope : await judgeBySender(c, needed);
    if (refusal === undefined) return next();
    if (held.length > 0) return !bearer && wantsPage(c) ? askForToken(c, lacksScope) : refuse(403, lacksScope);
    return tokens.isEmpty ? refuse(403, refusal) : askForToken(c, refusal);
  };

  app.use(refuseForeignPages, admit);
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
