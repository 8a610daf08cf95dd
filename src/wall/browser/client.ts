// What the pages ask of the collector.
import type { SessionView } from '../../fold/view.ts';

const POLL_MS = 1000;
const TIMEOUT_MS = 4000;
/** Where the wall is, which a proxy may have put under a prefix. */
export const ROOT = new URL('../../../', import.meta.url);

export function pageOf({ agent, id }: SessionView): string {
  return new URL(`sessions/${encodeURIComponent(id)}?agent=${encodeURIComponent(agent)}`, ROOT).href;
}

/** Asks a route once a second, and calls `draw` often enough to keep clocks running in between. */
export class Poller<Body> {
  /** The last good answer. It is kept while the collector is unreachable. */
  body?: Body;
  /** Set while the collector answers with an error. */
  refusal?: { status: number; error: string };
  isSignedIn = false;
  /** How the last request failed to get an answer, if it did. */
  failure?: 'timeout' | 'connection';
  private asking = 0;
  private timer?: ReturnType<typeof setTimeout>;
  /** The collector's clock when it gave `body`, and this page's own. The two need not agree. */
  private reply?: { collectorTime: number; at: number };

  constructor(
    private readonly path: string,
    private readonly draw: () => void,
  ) {}

  async start(): Promise<void> {
    document.addEventListener('visibilitychange', () => this.refresh());
    await this.refresh();
    setInterval(this.draw, POLL_MS / 2);
  }

  /** Browsers slow a hidden tab's timers to as little as once a minute, but not those of a worker. */
  keepPaceWhenHidden(): void {
    new Worker(new URL('metronome.js', import.meta.url), { type: 'module' }).onmessage = () => {
      if (document.hidden && this.timer !== undefined) void this.refresh();
    };
  }

  /** Seconds since `body` came. */
  get age(): number {
    return this.reply ? (Date.now() - this.reply.at) / 1000 : 0;
  }

  /** After the computer has slept, `body` is old although no request has failed. A hidden tab only asks less often. */
  get isStale(): boolean {
    const isOld = !document.hidden && this.age * 1000 > POLL_MS + TIMEOUT_MS;
    return this.failure !== undefined || this.refusal !== undefined || isOld;
  }

  /** How far clocks have run since `body` came. They stop when it is stale, since nothing is known of the agents. */
  get ticked(): number {
    return this.isStale ? 0 : this.age;
  }

  /** In epoch seconds, by the collector's clock. */
  get now(): number {
    return (this.reply?.collectorTime ?? 0) / 1000 + this.ticked;
  }

  /** Asks now, and again a second after the answer. An answer that a later request has overtaken is dropped. */
  async refresh(): Promise<void> {
    const request = ++this.asking;
    clearTimeout(this.timer);
    this.timer = undefined;
    try {
      const signal = AbortSignal.timeout(TIMEOUT_MS);
      const response = await fetch(new URL(this.path, ROOT), { signal, cache: 'no-store' });
      const body = await response.json();
      if (request !== this.asking) return;
      this.failure = undefined;
      this.isSignedIn = response.headers.has('X-Signed-In');
      this.refusal = response.ok ? undefined : { status: response.status, error: body.error };
      if (response.ok) {
        this.body = body;
        this.reply = { collectorTime: Number(response.headers.get('X-Collector-Time')) || Date.now(), at: Date.now() };
      }
    } catch (error) {
      if (request !== this.asking) return;
      this.failure = (error as Error).name === 'TimeoutError' ? 'timeout' : 'connection';
      this.refusal = undefined;
    }
    this.timer = setTimeout(() => this.refresh(), POLL_MS);
    this.draw();
  }
}

/** Asks the person first, and tells them if it fails. Resolves to whether the session was dismissed. */
export async function dismiss({ id, agent }: SessionView): Promise<boolean> {
  if (!confirm(`Dismiss ${id}? It becomes idle and its alerts resolve. The agent itself is not touched.`)) return false;
  const path = `api/v1/sessions/${encodeURIComponent(id)}/dismiss?agent=${encodeURIComponent(agent)}`;
  const response = await fetch(new URL(path, ROOT), { method: 'POST' }).catch(() => undefined);
  if (response?.ok) return true;
  const body = await response?.json().catch(() => undefined);
  alert(`It was not dismissed. ${body?.error ?? 'The collector is unreachable.'}`);
  return false;
}
