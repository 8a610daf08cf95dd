// `hook AGENT`: forwards one payload. The agent waits for it, reads its output as a decision and its exit code as a
// veto, so it loads almost nothing, prints nothing and always exits 0.
import type { Socket } from 'node:net';
import { type ClientFlags, collectorUrl, tokenFileOf } from './kit/address.ts';

const DEADLINE_MS = 750;
const SHORTEN_OVER_BYTES = 256 * 1024;
const DROP_OVER_BYTES = 64 * 1024 * 1024;
const MAX_TEXT = 2000;
const MAX_ITEMS = 100;

const leave = (): never => process.exit(0);

function parseArguments(args: string[]): { agent: string | undefined; flags: ClientFlags } {
  const words = args.flatMap((arg) => /^(--[^=]+)=(.*)$/s.exec(arg)?.slice(1) ?? arg);
  const take = (flag: string): string | undefined =>
    words.includes(flag) ? (words.splice(words.indexOf(flag), 2)[1] ?? leave()) : undefined;
  const flags = { url: take('--url'), tokenFile: take('--token-file') };
  // A mistyped flag must not send the payload to the default address.
  return { agent: words.length === 1 ? words[0] : undefined, flags };
}

/** The bulk of a payload is a file or a command's output. The facts are all short. */
function shorten(_key: string, value: unknown): unknown {
  if (typeof value === 'string') return value.slice(0, MAX_TEXT);
  return Array.isArray(value) ? value.slice(0, MAX_ITEMS) : value;
}

function wholePayload(bytes: Buffer): Buffer | undefined {
  try {
    const payload: unknown = JSON.parse(bytes.toString());
    return bytes.length > SHORTEN_OVER_BYTES ? Buffer.from(JSON.stringify(payload, shorten)) : bytes;
  } catch {
    return undefined;
  }
}

/** Does not wait for the end of the input, which the caller may hold open. */
function readPayload(): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let length = 0;
  return new Promise((resolve) => {
    process.stdin.on('end', () => resolve(Buffer.concat(chunks)));
    process.stdin.on('data', (chunk: Buffer) => {
      length += chunk.length;
      if (length > DROP_OVER_BYTES) leave();
      chunks.push(chunk);
      const mayBeWhole = /\}\s*$/.test(chunk.toString('latin1', Math.max(0, chunk.length - 8)));
      const payload = mayBeWhole ? wholePayload(Buffer.concat(chunks)) : undefined;
      if (payload) resolve(payload);
    });
  });
}

/** `getBuiltinModule` skips the wrapper that `import` builds, which loads every lazy part of the module. */
function connect(url: URL): Socket {
  const host = url.hostname.replace(/^\[|\]$/g, '');
  const net = process.getBuiltinModule('node:net');
  if (url.protocol === 'http:') return net.connect(Number(url.port || 80), host);
  if (url.protocol !== 'https:') leave();
  const servername = net.isIP(host) ? undefined : host;
  return process.getBuiltinModule('node:tls').connect({ host, port: Number(url.port || 443), servername });
}

async function authorization(file: string | undefined): Promise<string[]> {
  if (file === undefined) return [];
  // Reading a pipe could block past the deadline.
  if (!process.getBuiltinModule('node:fs').statSync(file).isFile()) leave();
  return [`Authorization: Bearer ${(await import('../config/token.ts')).readToken(file)}`];
}

export async function forwardHook(args: string[]): Promise<void> {
  process.on('uncaughtException', leave).on('unhandledRejection', leave).removeAllListeners('warning');
  setTimeout(leave, DEADLINE_MS);
  // Read first: an agent that cannot finish writing reports a broken pipe.
  const payload = await readPayload();
  const { agent, flags } = parseArguments(args);
  if (agent === undefined || payload.length === 0) return leave();

  const url = new URL(`${collectorUrl(flags)}/api/v1/hooks/${encodeURIComponent(agent)}`);
  const head = [
    `POST ${url.pathname} HTTP/1.1`,
    `Host: ${url.host}`,
    'Content-Type: application/json',
    `Content-Length: ${payload.length}`,
    'Connection: close',
    ...(await authorization(tokenFileOf(flags))),
  ];
  // Waiting for the answer keeps a session's hooks in order.
  const socket = connect(url).on('data', leave).on('close', leave);
  socket.write(Buffer.concat([Buffer.from(`${head.join('\r\n')}\r\n\r\n`), payload]));
}
