// Sends requests to the configured GitHub and nowhere else, within its limits and ours.
import { Octokit } from '@octokit/core';
import type { GitHubConfig } from '../../config/github.ts';
import type { Runtime } from '../../config/runtime.ts';
import { Unavailable } from './ci.ts';
import { type Api, RateLimits, type Reply } from './rate-limits.ts';
import { findToken, isCloud } from './token.ts';

const TIMEOUT_MS = 15_000;
const MAX_REDIRECTS = 3;

export function apiBases({ url, api_url }: GitHubConfig): { rest: string; graphql: string } {
  const { protocol, host } = new URL(url);
  const rest = api_url ?? (isCloud(host) ? `${protocol}//api.${host}` : `${url}/api/v3`);
  return { rest, graphql: rest.replace(/\/v3$/, '') };
}

/** A renamed repository redirects. A redirect to another host is handed back, unfollowed. */
async function fetchFromOneHost(url: string, options: RequestInit, hops = 0): Promise<Response> {
  const response = await fetch(url, { ...options, redirect: 'manual' });
  const location = [301, 302, 307, 308].includes(response.status) && response.headers.get('location');
  const next = location && new URL(location, url);
  if (!next || next.origin !== new URL(url).origin || hops >= MAX_REDIRECTS) return response;
  await response.body?.cancel();
  return fetchFromOneHost(next.href, options, hops + 1);
}

const HOUR_MS = 3_600_000;
/** Until GitHub says otherwise. An Enterprise Server with no limits never does. */
const USUAL_LIMIT = 5000;

/** Our share of one of GitHub's hourly allowances. */
class Allowance {
  private limit = USUAL_LIMIT;
  private spentAt: number[] = [];

  constructor(private readonly share: number) {}

  private get perHour(): number {
    return Math.max(1, Math.floor(this.limit * this.share));
  }

  isSpent(now: number): boolean {
    this.spentAt = this.spentAt.filter((at) => Math.abs(now - at) < HOUR_MS);
    return this.spentAt.length >= this.perHour;
  }

  spend(now: number, reportedLimit: number): void {
    this.spentAt.push(now);
    if (reportedLimit > 0) this.limit = reportedLimit;
  }

  /** How long it takes to earn back what was spent since `start`. */
  costMs(start: number): number {
    return (this.spentAt.filter((at) => at >= start).length / this.perHour) * HOUR_MS;
  }
}

export class Connection {
  private readonly octokit: Octokit;
  private readonly allowances: Record<Api, Allowance>;
  private readonly limits: RateLimits;
  private readonly bases: Record<Api, string>;
  private token?: string;
  private inFlight?: AbortController;
  private isClosed = false;

  constructor(
    private readonly config: GitHubConfig,
    private readonly runtime: Pick<Runtime, 'env' | 'clock'>,
  ) {
    this.bases = apiBases(config);
    this.allowances = { rest: new Allowance(config.allowance_share), graphql: new Allowance(config.allowance_share) };
    this.limits = new RateLimits(() => runtime.clock());
    const ignore = (): void => {};
    this.octokit = new Octokit({
      userAgent: 'agent-state-metrics',
      request: { fetch: fetchFromOneHost, log: { warn: ignore } },
      log: { debug: ignore, info: ignore, warn: ignore, error: ignore },
    });
  }

  /** How long to leave between polls that cost what was spent since `start`. */
  costMs(start: number): number {
    return Math.max(this.allowances.rest.costMs(start), this.allowances.graphql.costMs(start));
  }

  close(): void {
    this.isClosed = true;
    this.inFlight?.abort();
  }

  get(path: string, etag: string | undefined): Promise<Reply> {
    return this.send('rest', `GET ${path}`, etag ? { 'if-none-match': etag } : {});
  }

  query(query: string, variables: object): Promise<Reply> {
    return this.send('graphql', 'POST /graphql', {}, { query, variables });
  }

  private async send(api: Api, route: string, headers: object, body?: object): Promise<Reply> {
    const now = this.runtime.clock();
    const allowance = this.allowances[api];
    // Waiting out a limit here would leave old facts looking fresh, so the request fails.
    this.limits.check(api);
    if (allowance.isSpent(now)) throw new Error('github.allowance_share of the hourly allowance is used up');
    this.token ??= await findToken(this.config, this.runtime.env).catch((error: Error) => {
      throw new Unavailable(error.message);
    });
    const reply = await this.exchange(route, {
      ...body,
      baseUrl: this.bases[api],
      headers: { ...headers, authorization: `bearer ${this.token}` },
    });
    if (reply.status !== 304) allowance.spend(now, Number(reply.headers['x-ratelimit-limit']));
    // This comes first: the limits in such a reply are those for no token, and must not hold back a renewed one.
    if (reply.status === 401) {
      this.token = undefined;
      throw new Unavailable('GitHub refused the token');
    }
    this.limits.note(api, reply);
    return reply;
  }

  private async exchange(route: string, options: object): Promise<Reply> {
    if (this.isClosed) throw new Unavailable('the collector is stopping');
    const abort = new AbortController();
    const timer = setTimeout(() => abort.abort(), TIMEOUT_MS);
    this.inFlight = abort;
    try {
      return await this.octokit.request(route, { ...options, request: { signal: abort.signal } });
    } catch (error) {
      const { response, cause } = error as { response?: Reply; cause?: { cause?: NodeJS.ErrnoException } };
      if (response) return response;
      throw new Unavailable(`cannot reach GitHub (${cause?.cause?.code ?? 'no answer'})`);
    } finally {
      clearTimeout(timer);
    }
  }
}
