import { attempt, reasonOf, UserError } from '../../base/errors.ts';
import { NAME } from '../../base/package.ts';
import { readToken } from '../../config/token.ts';
import { type ClientFlags, collectorUrl, tokenFileOf } from './address.ts';
import { printable } from './terminal.ts';

const TIMEOUT_MS = 10_000;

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

  constructor(flags: ClientFlags) {
    this.url = collectorUrl(flags);
    if (!/^https?:/.test(this.url) || !URL.canParse(this.url)) {
      throw new UserError('--url: expected an address such as http://127.0.0.1:9464.');
    }
    const tokenFile = tokenFileOf(flags);
    if (tokenFile !== undefined) this.headers.Authorization = `Bearer ${readToken(tokenFile)}`;
  }

  /** Resolves to the text of a 2xx answer, and throws `RequestFailed` for anything else. */
  async text(path: string, init: RequestInit = {}): Promise<string> {
    let response: Response;
    let text: string;
    try {
      const options = { signal: AbortSignal.timeout(TIMEOUT_MS), redirect: 'error' as const, ...init };
      response = await fetch(this.url + path, { ...options, headers: this.headers });
      text = await response.text();
    } catch (error) {
      throw new RequestFailed(
        `No collector answers at ${this.url} (${reasonOf(error)}). Start one with "${NAME} serve", or give its address with --url.`,
      );
    }
    this.collectorTime = Number(response.headers.get('X-Collector-Time')) || undefined;
    if (response.ok) return text;
    const { status } = response;
    if (status === 401) throw new RequestFailed('The collector needs its token. Give it with --token-file.', status);
    const { error = `${this.url} answered with status ${status}.` } = attempt(() => JSON.parse(text)) ?? {};
    throw new RequestFailed(printable(String(error)), status);
  }

  async json<Body>(path: string, init?: RequestInit): Promise<Body> {
    const text = await this.text(path, init);
    const body = attempt<Body>(() => JSON.parse(text));
    if (!body) throw this.notACollector();
    return body;
  }

  notACollector(): UserError {
    return new UserError(`${this.url} does not answer as a collector does. Check --url.`);
  }
}
