// Reads from an agent's HTTP server: its stream of server-sent events, and JSON. Only ever GET, and no redirects.
import { get as getHttp, type IncomingMessage } from 'node:http';
import { get as getHttps } from 'node:https';
import { parseJson } from './json/parse.ts';
import { MAX_LINE_BYTES } from './lines.ts';

/** The message is ours, and holds nothing that the server sent. */
export class BadAnswer extends Error {
  override readonly name = 'BadAnswer';
}

export interface Remote {
  /** Ends in a slash, and holds no password. Its query goes with every request. */
  base: URL;
  /** USER:PASSWORD */
  auth?: string;
  /** A connection that is quiet for this long is dead. */
  quietMs: number;
  signal: AbortSignal;
}

/** A server that is still starting may accept a connection and never answer it. */
const STREAM_OPENS_WITHIN_MS = 5000;

type Query = Record<string, string | undefined>;

/** Gives undefined if the server has no such route. Some answer those with their web page. */
async function open(remote: Remote, route: string, query: Query, type: string): Promise<IncomingMessage | undefined> {
  const { base, auth, quietMs, signal } = remote;
  const url = new URL(route + base.search, base);
  for (const [key, value] of Object.entries(query)) if (value !== undefined) url.searchParams.set(key, value);
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    const get = url.protocol === 'https:' ? getHttps : getHttp;
    let answer: IncomingMessage | undefined;
    const request = get(url, { auth, signal, agent: false, timeout: quietMs, headers: { accept: type } }, (head) => {
      answer = head.on('error', reject);
      resolve(head);
    });
    request.on('error', reject).on('timeout', () => (answer ?? request).destroy(new BadAnswer('it has gone quiet')));
  });
  const { statusCode, headers } = response;
  if (statusCode === 200 && headers['content-type']?.startsWith(type)) return response;
  response.destroy();
  if (statusCode === 200 || statusCode === 404) return undefined;
  throw new BadAnswer(statusCode === 401 ? 'its password is missing or wrong' : `it answered HTTP ${statusCode}`);
}

/** Opens the first of these routes that the server has. */
export async function openEvents(remote: Remote, routes: readonly string[]): Promise<IncomingMessage> {
  for (const route of routes) {
    const stream = await open({ ...remote, quietMs: STREAM_OPENS_WITHIN_MS }, route, {}, 'text/event-stream');
    if (stream) return stream.setTimeout(remote.quietMs);
  }
  throw new BadAnswer('it has no event stream at this address');
}

export async function getJson(remote: Remote, route: string, query: Query): Promise<unknown> {
  const response = await open(remote, route, query, 'application/json');
  if (!response) return undefined;
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of response as AsyncIterable<Buffer>) {
    bytes += chunk.length;
    // Asking again would only bring the same answer.
    if (bytes > MAX_LINE_BYTES) return undefined;
    chunks.push(chunk);
  }
  try {
    return parseJson(Buffer.concat(chunks));
  } catch {
    throw new BadAnswer('its answer is not valid JSON');
  }
}
