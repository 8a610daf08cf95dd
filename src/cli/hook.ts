// `hook AGENT`: forwards one payload. The agent waits for it, reads its output as a decision and its exit code as a
// veto, so it loads almost nothing, prints nothing and always exits 0.
import { type ClientFlags, collectorUrl, tokenFileOf } from './kit/address.ts';
import { endUnlessStranger, isChosen } from './kit/stranger.ts';

const DEADLINE_MS = 750;
const SHORTEN_OVER_BYTES = 256 * 1024;
const DROP_OVER_BYTES = 64 * 1024 * 1024;
const MAX_TEXT = 2000;
const MAX_ITEMS = 100;

const exit = (): never => process.exit(0);

function parseArguments(args: string[]): { agent: string | undefined; flags: ClientFlags } {
  const words = args.flatMap((arg) => /^(--[^=]+)=(.*)$/s.exec(arg)?.slice(1) ?? arg);
  const take = (flag: string): string | undefined =>
    words.includes(flag) ? (words.splice(words.indexOf(flag), 2)[1] ?? exit()) : undefined;
  const flags = { url: take('--url'), tokenFile: take('--token-file') };
  // A mistyped flag must not send the payload to the default address.
  return { agent: words.length === 1 ? words[0] : undefined, flags };
}

/** A large payload is mostly a file or a command's output. The fields that the collector reads are all short. */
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
      if (length > DROP_OVER_BYTES) exit();
      chunks.push(chunk);
      const mayBeWhole = /\}\s*$/.test(chunk.toString('latin1', Math.max(0, chunk.length - 8)));
      const payload = mayBeWhole ? wholePayload(Buffer.concat(chunks)) : undefined;
      if (payload) resolve(payload);
    });
  });
}

async function authorization(file: string | undefined): Promise<Record<string, string>> {
  if (file === undefined) return {};
  // Reading a pipe could block past the deadline.
  if (!process.getBuiltinModule('node:fs').statSync(file).isFile()) exit();
  return { Authorization: `Bearer ${(await import('../config/token.ts')).readToken(file)}` };
}

export async function forwardHook(args: string[]): Promise<void> {
  process.on('uncaughtException', exit).on('unhandledRejection', exit).removeAllListeners('warning');
  setTimeout(exit, DEADLINE_MS);
  // Read first: an agent that cannot finish writing reports a broken pipe.
  const payload = await readPayload();
  const { agent, flags } = parseArguments(args);
  if (agent === undefined || payload.length === 0) return exit();

  const url = new URL(`${collectorUrl(flags)}/api/v1/hooks/${encodeURIComponent(agent)}`);
  const tokenFile = tokenFileOf(flags);
  const headers = { 'Content-Type': 'application/json', ...(await authorization(tokenFile)) };
  // Loading `fetch`, or TLS for a plain address, would take longer than the request does.
  const { request } = process.getBuiltinModule(url.protocol === 'https:' ? 'node:https' : 'node:http');
  // Waiting for the answer keeps a session's hooks in order.
  const posting = request(url, { method: 'POST', headers, agent: false }, exit);
  if (isChosen(url, tokenFile)) posting.end(payload);
  else endUnlessStranger(posting, payload);
}
