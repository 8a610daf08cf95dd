// Workflow runs and their jobs, over REST.
import * as z from 'zod';
import { Table } from '../../fold/table.ts';
import { UnknownTarget } from './ci.ts';
import type { Connection } from './connection.ts';

const MAX_CACHED = 5000;
/** GitHub ends a filtered list at 1,000 items. */
const MAX_PAGES = 10;

const text = z.string().nullish();
const run = z.object({ id: z.number(), status: text, conclusion: text, head_sha: z.string() });
const job = z.object({
  id: z.number(),
  name: z.string(),
  status: z.string(),
  created_at: text,
  runner_id: z.number().nullish(),
  runner_name: text,
});
const runList = z.object({ workflow_runs: z.array(run) }).transform((body) => body.workflow_runs);
const jobList = z.object({ jobs: z.array(job) }).transform((body) => body.jobs);

export type Run = z.output<typeof run>;
export type Job = z.output<typeof job>;

interface Page<Body> {
  body: Body;
  etag?: string;
  hasNext: boolean;
}

export class Actions {
  private readonly cache = new Table<Page<unknown>>();
  private readonly round = new Map<string, Promise<Page<unknown>>>();

  constructor(private readonly connection: Connection) {}

  /** Within a round, each page is asked for once, however many targets need it. */
  startRound(): void {
    this.round.clear();
    this.cache.changed.clear();
  }

  async run(repo: string, id: number): Promise<Run> {
    return (await this.page(`/repos/${repo}/actions/runs/${id}`, run)).body;
  }

  runs(repo: string, filter: { head_sha: string } | { status: string }): Promise<Run[]> {
    return this.list(`/repos/${repo}/actions/runs`, filter, runList);
  }

  jobs(repo: string, id: number): Promise<Job[]> {
    return this.list(`/repos/${repo}/actions/runs/${id}/jobs`, {}, jobList);
  }

  /** Pages are asked for by number: the address in a `Link` header could name any host. */
  private async list<Item>(path: string, filter: object, shape: z.ZodType<Item[]>): Promise<Item[]> {
    const items: Item[] = [];
    for (let page = 1; page <= MAX_PAGES; page++) {
      const query = new URLSearchParams({ ...filter, per_page: '100', page: String(page) });
      const { body, hasNext } = await this.page(`${path}?${query}`, shape);
      items.push(...body);
      if (!hasNext) break;
    }
    return items;
  }

  private page<Body>(path: string, shape: z.ZodType<Body>): Promise<Page<Body>> {
    if (!this.round.has(path)) this.round.set(path, this.fetchPage(path, shape));
    return this.round.get(path) as Promise<Page<Body>>;
  }

  private async fetchPage(path: string, shape: z.ZodType): Promise<Page<unknown>> {
    const cached = this.cache.get(path);
    const { status, headers, data } = await this.connection.get(path, cached?.etag);
    if (status === 304 && cached) return cached;
    const place = path.replace(/\?.*/, '');
    if (status === 404) throw new UnknownTarget(`GitHub has no ${place}, or the token may not see it`);
    if (status !== 200) throw new Error(`GitHub answered ${status} for ${place}`);
    const { success, data: body } = shape.safeParse(data);
    if (!success) throw new Error(`GitHub's answer for ${place} is not understood`);
    const page = { body, etag: headers.etag?.toString(), hasNext: /rel="next"/.test(String(headers.link)) };
    this.cache.setNewest(path, page, MAX_CACHED);
    return page;
  }
}
