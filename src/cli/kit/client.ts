import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { text as readText } from 'node:stream/consumers';
import { attempt, reasonOf, UserError } from '../../base/errors.ts';
import { NAME } from '../../base/package.ts';
import { readToken } from '../../config/token.ts';
import { type ClientFlags, collectorUrl, tokenFileOf } from './address.ts';
import { endUnlessStranger, HeldByStranger, isChosen } from './stranger.ts';
import { printable } from './terminal.ts';

const TIMEOUT_MS = 10_000;

export interface RequestOptions {
  method?: string;
  body?: Uint8Array | string;
  signal?: AbortSignal;
  /** The body is an agent's output, which another user's collector must not get. */
  isPrivate?: boolean;
}

/** `status` is absent when the collector did not answer at all. */
export class RequestFailed extends UserError {
  constructor(
    message: string,
    readonly status?: number,
  ) {
    super(message);
  }
}

/** A running collector's HTTP API, for commands. */
export class Client {
  readonly url: string;
  /** The collector's clock in epoch milliseconds, if its latest answer gave it. */
  collectorTime?: number;
  private readonly headers: Record<string, string> = {};
  private readonly tokenFile?: string;
  private readonly isChosen: boolean;

  constructor(flags: ClientFlags) {
    this.url = collectorUrl(flags);
    if (!/^https?:/.test(this.url) || !URL.canParse(this.url)) {
      throw new UserError('--url: expected an address such as http://127.0.0.1:9464.');
    }
    const tokenFile = tokenFileOf(flags);
    this.tokenFile = tokenFile;
    if (tokenFile !== undefined) this.headers.Authorization = `Bearer ${readToken(tokenFile)}`;
    this.isChosen = isChosen(new URL(this.url), tokenFile);
  }

  /** Resolves to the text of a 2xx answer, and throws `RequestFailed` for anything else. */
  async text(path: string, options: RequestOptions = {}): Promise<string> {
    let response: IncomingMessage;
    let text: string;
    try {
      response = await this.send(path, options);
      text = await readText(response);
    } catch (error) {
      throw new RequestFailed(
        error instanceof HeldByStranger
          ? `Another user's program listens at ${this.url}, so nothing was sent. Give your own collector's address with --url, or that one's token with --token-file.`
          : `No collector answers at ${this.url} (${reasonOf(error)}). Start one with "${NAME} serve", or give its address with --url.`,
      );
    }
    this.collectorTime = Number(response.headers['x-collector-time']) || undefined;
    const { statusCode: status = 0 } = response;
    if (status >= 200 && status < 300) return text;
    if (status === 401) {
      const problem = this.tokenFile
        ? `The collector refused the token in ${printable(this.tokenFile)}.`
        : 'The collector needs its token. Give it with --token-file.';
      throw new RequestFailed(problem, status);
    }
    const { error = `${this.url} answered with status ${status}.` } = attempt(() => JSON.parse(text)) ?? {};
    throw new RequestFailed(printable(String(error)), status);
  }

  async json<Body>(path: string, options?: RequestOptions): Promise<Body> {
    const text = await this.text(path, options);
    const body = attempt<Body>(() => JSON.parse(text));
    if (!body) throw this.notACollector();
    return body;
  }

  notACollector(): UserError {
    return new UserError(`${this.url} does not answer as a collector does. Check --url.`);
  }

  /** Not `fetch`, which does not show its connection. */
  private async send(path: string, options: RequestOptions): Promise<IncomingMessage> {
    const { method, body, signal = AbortSignal.timeout(TIMEOUT_MS), isPrivate } = options;
    const { request } = process.getBuiltinModule(this.url.startsWith('https:') ? 'node:https' : 'node:http');
    const sent = request(this.url + path, { method, headers: this.headers, signal });
    // An error after the answer has begun also fails the reading of that answer, which reports it.
    sent.on('error', () => {});
    if (isPrivate && !this.isChosen) endUnlessStranger(sent, body);
    else sent.end(body);
    return (await once(sent, 'response'))[0];
  }
}

/** The route of the session that a person named, or of an `action` on it. */
export function sessionPath(session: string, agent: string | undefined, action = ''): string {
  if (/^\.{0,2}$/.test(session)) throw new UserError("Give a session's id, or the start of one.");
  const query = agent === undefined ? '' : `?agent=${encodeURIComponent(agent)}`;
  return `/api/v1/sessions/${encodeURIComponent(session)}${action}${query}`;
}
