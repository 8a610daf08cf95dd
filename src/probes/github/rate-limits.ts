// When GitHub may be asked again, going by what its replies say.
import * as z from 'zod';
import { Unavailable } from './ci.ts';

/** Each has an hourly allowance of its own, which `x-ratelimit-resource` calls `core` and `graphql`. */
export type Api = 'rest' | 'graphql';

export interface Reply {
  status: number;
  headers: Record<string, string | number | undefined>;
  data: unknown;
}

const FIRST_PAUSE_MS = 60_000;
/** An hourly allowance is never further from its reset. */
const LONGEST_PAUSE_MS = 3_601_000;

const complaint = z.object({ type: z.string().optional(), message: z.string().optional() });
const complaints = complaint.extend({ errors: z.array(complaint).catch([]) });

/** GraphQL refuses with status 200, and with the type `RATE_LIMIT`, `RATE_LIMITED` or none. */
function isRefusal({ status, data }: Reply): boolean {
  if (status === 429) return true;
  const body = complaints.safeParse(data).data;
  return [body, ...(body?.errors ?? [])].some(
    (each) =>
      each?.type?.startsWith('RATE_LIMIT') ||
      /\b(?:API|secondary) rate limit|abuse detection/i.test(each?.message ?? ''),
  );
}

/** How long a spent allowance takes to return, by GitHub's clock, since ours may be off. Zero if it is not spent. */
function untilResetMs({ headers }: Reply, now: number): number {
  if (String(headers['x-ratelimit-remaining']) !== '0') return 0;
  const sentAt = Date.parse(String(headers.date)) || now;
  // Both times are in whole seconds.
  return Math.max(0, (Number(headers['x-ratelimit-reset']) + 1) * 1000 - sentAt) || 0;
}

export class RateLimits {
  /** A secondary limit holds for `all`. */
  private readonly until: Record<Api | 'all', number> = { rest: 0, graphql: 0, all: 0 };
  private pauses = 0;

  constructor(private readonly clock: () => number) {}

  /** Throws while nothing may be sent to `api`. The error is `Unavailable` only if that goes for the other API too. */
  check(api: Api): void {
    const [all, own] = [this.secondsLeft('all'), this.secondsLeft(api)];
    if (all > 0) throw new Unavailable(`GitHub's rate limit holds for ${Math.max(all, own)} s more`);
    if (own > 0)
      throw new Error(`GitHub's rate limit for ${api === 'rest' ? 'REST' : 'GraphQL'} holds for ${own} s more`);
  }

  /** Throws if the reply is a refusal. The one that takes the last of an allowance is still a good answer. */
  note(api: Api, reply: Reply): void {
    const resetMs = untilResetMs(reply, this.clock());
    const retryMs = Number(reply.headers['retry-after']) * 1000;
    const isRefused =
      isRefusal(reply) || (reply.status === 403 && String(reply.headers['x-ratelimit-remaining']) === '0');
    if (resetMs > 0) this.pause(api, resetMs);
    if (retryMs > 0) this.pause('all', retryMs);
    else if (isRefused && resetMs === 0) this.backOff();
    if (isRefused || (retryMs > 0 && reply.status >= 400)) this.check(api);
  }

  /** With no word from GitHub, the pause doubles for as long as limits follow one another. */
  private backOff(): void {
    if (this.clock() - this.until.all > LONGEST_PAUSE_MS) this.pauses = 0;
    this.pause('all', FIRST_PAUSE_MS * 2 ** this.pauses++);
  }

  private pause(scope: Api | 'all', ms: number): void {
    this.until[scope] = this.clock() + Math.min(ms, LONGEST_PAUSE_MS);
  }

  private secondsLeft(scope: Api | 'all'): number {
    const now = this.clock();
    // The clock may have been set back.
    this.until[scope] = Math.min(this.until[scope], now + LONGEST_PAUSE_MS);
    return Math.ceil((this.until[scope] - now) / 1000);
  }
}
