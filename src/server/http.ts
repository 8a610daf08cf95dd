// What every route shares.
import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import type { HttpBindings } from '@hono/node-server';
import type { Context, Hono } from 'hono';
import { HTTPException } from 'hono/http-exception';
import type { ContentfulStatusCode } from 'hono/utils/http-status';

export type Served = { Bindings: HttpBindings };
export type App = Hono<Served>;

/** Both as sent and once unpacked. */
export const MAX_BODY_BYTES = 16 * 1024 * 1024;
const TOO_LARGE = `The body is over the limit of ${MAX_BODY_BYTES / 2 ** 20} MB. Send it in smaller batches.`;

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
  return from !== localAddress && !/^(?:127\.|::1$)/.test(remoteAddress(c));
}

export async function readBody(c: Context<Served>): Promise<Buffer> {
  const encoding = c.req.header('content-encoding')?.toLowerCase() ?? 'identity';
  if (encoding !== 'identity' && encoding !== 'gzip') refuse(415, 'The only Content-Encoding accepted is gzip.');
  if (Number(c.req.header('content-length')) > MAX_BODY_BYTES) refuse(413, TOO_LARGE);
  const chunks: Buffer[] = [];
  let length = 0;
  for await (const chunk of c.env.incoming.iterator({ destroyOnReturn: false })) {
    length += chunk.length;
    if (length > MAX_BODY_BYTES) refuse(413, TOO_LARGE);
    chunks.push(chunk);
  }
  if (encoding === 'identity') return Buffer.concat(chunks);
  try {
    return await promisify(gunzip)(Buffer.concat(chunks), { maxOutputLength: MAX_BODY_BYTES });
  } catch (error) {
    return error instanceof RangeError ? refuse(413, TOO_LARGE) : refuse(400, 'The body is not valid gzip.');
  }
}
