// What every route shares.
import { promisify } from 'node:util';
import { gunzipSync, gzip } from 'node:zlib';
import type { HttpBindings } from '@hono/node-server';
import type { Context, Hono, MiddlewareHandler } from 'hono';
import { accepts } from 'hono/accepts';
import { HTTPException } from 'hono/http-exception';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import { PastLimit } from '../agents/kit/agent.ts';
import { asObject, type JsonObject } from '../agents/kit/json.ts';
import { HOLDS_NUL } from '../base/text.ts';
import type { Limit } from '../events/limits.ts';
import { parseJson } from '../ingest/json/parse.ts';
import { cleanDocument } from '../ingest/lines.ts';
import { isLoopback } from '../probes/process/peer.ts';

interface RequestLimits {
  /** Takes from the memory that all requests share, until this one is answered. False if there is no room. */
  reserve(bytes: number): boolean;
  count(limit: Limit): void;
}

interface RequestFacts {
  limits: RequestLimits;
  /** The user id of a caller who may see and change only their own sessions. */
  onlyOwner?: number;
  /** The caller is a browser with a good cookie. */
  isSignedIn?: boolean;
}

export type Served = { Bindings: HttpBindings; Variables: RequestFacts };
export type App = Hono<Served>;

/** Both as sent and once unpacked. */
export const MAX_BODY_BYTES = 16 * 1024 * 1024;
const MAX_HELD_BYTES = 3 * MAX_BODY_BYTES;
/** Kept back for small bodies, so that a flood of large ones does not shut out hooks. */
const SMALL_BODY_ROOM = 4 * 1024 * 1024;
const SMALL_BODY_BYTES = 64 * 1024;
const TOO_LARGE = `over the limit of ${MAX_BODY_BYTES / 2 ** 20} MB`;

/** Ends the request with `{"error": message}`. */
export function refuse(status: ContentfulStatusCode, message: string): never {
  throw new HTTPException(status, { message });
}

export function remoteAddress(c: Context<Served>): string {
  return (c.env.incoming.socket.remoteAddress ?? '').replace(/^::ffff:(?=\d+\.)|%.*$/g, '');
}

/** Whether the sender is on another host or in another container, where a pid means another process. */
export function isFromElsewhere(c: Context<Served>): boolean {
  const { remoteAddress: from, localAddress } = c.env.incoming.socket;
  return from !== localAddress && !isLoopback(from);
}

export function limitRequests(count: RequestLimits['count']): MiddlewareHandler<Served> {
  let held = 0;
  return async (c, next) => {
    let own = 0;
    const reserve = (bytes: number): boolean => {
      if (held + bytes > MAX_HELD_BYTES + (own + bytes <= SMALL_BODY_BYTES ? SMALL_BODY_ROOM : 0)) return false;
      own += bytes;
      held += bytes;
      return true;
    };
    c.set('limits', { reserve, count });
    try {
      await next();
    } finally {
      held -= own;
    }
  };
}

export function refusePast(c: Context<Served>, { limit, message }: Pick<PastLimit, 'limit' | 'message'>): never {
  c.var.limits.count(limit);
  refuse(413, `The body is ${message}. Send less at a time.`);
}

function reserve(c: Context<Served>, bytes: number): void {
  if (c.var.limits.reserve(bytes)) return;
  c.var.limits.count('bodies_at_once');
  c.header('Retry-After', '1');
  refuse(503, `Bodies under way fill the limit of ${MAX_HELD_BYTES / 2 ** 20} MB. Nothing was stored: try again.`);
}

/** Synchronous, so that only one body at a time is inflated before its size is known. */
function unpack(c: Context<Served>, packed: Buffer): Buffer {
  try {
    return gunzipSync(packed, { maxOutputLength: MAX_BODY_BYTES });
  } catch (error) {
    if (error instanceof RangeError) refusePast(c, { limit: 'unpacked_size', message: `${TOO_LARGE} once unpacked` });
    refuse(400, 'The body is not valid gzip.');
  }
}

export async function readBody(c: Context<Served>): Promise<Buffer> {
  const encoding = c.req.header('content-encoding')?.toLowerCase() ?? 'identity';
  if (encoding !== 'identity' && encoding !== 'gzip') refuse(415, 'The only Content-Encoding accepted is gzip.');
  const declared = Number(c.req.header('content-length') ?? 0);
  const chunks: Buffer[] = [];
  let length = 0;
  if (declared > MAX_BODY_BYTES) refusePast(c, { limit: 'body_size', message: TOO_LARGE });
  // Room is taken as bytes come, so a sender that only announces a body holds none.
  for await (const chunk of c.env.incoming.iterator({ destroyOnReturn: false })) {
    length += chunk.length;
    if (length > MAX_BODY_BYTES) refusePast(c, { limit: 'body_size', message: TOO_LARGE });
    reserve(c, chunk.length);
    chunks.push(chunk);
  }
  const sent = Buffer.concat(chunks);
  if (encoding === 'identity') return sent;
  const body = unpack(c, sent);
  reserve(c, Math.max(0, body.length - length));
  return body;
}

export function objectIn(c: Context<Served>, body: Buffer): JsonObject {
  const json = cleanDocument(body);
  let value: unknown;
  try {
    value = parseJson(json);
  } catch (error) {
    if (error instanceof PastLimit) refusePast(c, error);
  }
  return asObject(value) ?? refuse(400, `The body ${json.includes(0) ? HOLDS_NUL : 'is not one JSON object'}.`);
}

/** A large answer, gzipped for a client that takes it. The fastest level already saves nine tenths of a scrape. */
export async function sendLarge(c: Context<Served>, text: string, type: string): Promise<Response> {
  const headers = { 'Content-Type': type, Vary: 'Accept-Encoding' };
  const encoding = accepts(c, { header: 'Accept-Encoding', supports: ['gzip'], default: 'identity' });
  if (encoding !== 'gzip') return c.body(text, 200, headers);
  // zlib goes back to the event loop after each chunk of output, so one large chunk avoids queueing behind other requests.
  const packed = await promisify(gzip)(text, { level: 1, chunkSize: 1024 + (text.length >> 2) });
  return c.body(new Uint8Array(packed), 200, { ...headers, 'Content-Encoding': 'gzip' });
}
