// A stand-in for GitHub Enterprise Server on loopback. Anything that breaks GitHub's schemas fails the test.
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { expect, onTestFinished } from 'vitest';
import { append, scratchFolder } from './files.ts';
import { completed, restFaults, runQuery } from './github-schemas.ts';

/** Besides these, any field of GraphQL's `PullRequest`, such as `state`, `isDraft` or `reviewDecision`. */
export interface Pull extends Record<string, unknown> {
  repo: string;
  number: number;
  /** Default: `sha-NUMBER`. */
  head_sha?: string;
  branch?: string;
  /** The fork that holds the branch. */
  from?: string;
  /** The state of the check rollup, such as `SUCCESS` or `FAILURE`. */
  checks?: string | null;
  /** Oldest first, each with its `__typename`. */
  timeline?: { __typename: string; createdAt?: string; reason?: string | null }[];
}

export interface Job {
  id: number;
  name?: string;
  /** Default: `queued`. */
  status?: string;
  /** ISO text or epoch milliseconds. Default: when it was set. */
  created_at?: string | number;
  runner_name?: string | null;
  runner_id?: number | null;
}

export interface Run {
  repo: string;
  id: number;
  head_sha?: string;
  /** Default: `queued`. */
  status?: string;
  conclusion?: string | null;
  jobs?: Job[];
}

/** A reply in place of the true one. With no status, the connection is cut. */
export interface Fault {
  status?: number;
  headers?: Record<string, string>;
  body?: unknown;
  /** Only for paths that match. */
  path?: RegExp;
}

const TOKEN = 'stand-in-token-4f1c';
const RUNS = '/repos/{owner}/{repo}/actions/runs';
const NOT_FOUND = { status: 404, body: { message: 'Not Found' } };
const iso = (time) => (typeof time === 'number' ? new Date(time).toISOString() : time);

function notFound(): never {
  throw Object.assign(new Error('Could not resolve it.'), { type: 'NOT_FOUND' });
}

const pullNode = ({
  repo,
  number,
  head_sha = `sha-${number}`,
  branch,
  from = repo,
  checks,
  timeline = [],
  ...fields
}: Pull) => ({
  number,
  state: 'OPEN',
  isDraft: false,
  mergeable: 'MERGEABLE',
  mergeStateStatus: 'BLOCKED',
  headRefOid: head_sha,
  headRefName: branch ?? `branch-${number}`,
  headRepository: { nameWithOwner: from },
  statusCheckRollup: checks ? { state: checks } : null,
  timelineItems({ last, itemTypes }) {
    const isAsked = ({ __typename }) => itemTypes.includes(__typename.replace(/\B[A-Z]/g, '_$&').toUpperCase());
    return { nodes: timeline.filter(isAsked).slice(-last) };
  },
  ...fields,
});

/** As Enterprise Server 3.10 words it. */
const NO_MERGE_QUEUES = {
  path: ['query', 'q0', 'pullRequest', 'mergeQueueEntry'],
  extensions: { code: 'undefinedField', typeName: 'PullRequest', fieldName: 'mergeQueueEntry' },
  message: "Field 'mergeQueueEntry' doesn't exist on type 'PullRequest'",
};

const runBody = ({ repo, jobs, ...fields }: Run) => completed('workflow-run', fields);

const jobBody = (run: Run, { created_at, ...fields }: Job) =>
  completed('job', { run_id: run.id, created_at: iso(created_at), started_at: iso(created_at), ...fields });

/** `hourlyLimit` is by default so large that the collector never spaces its polls out. */
export async function startGitHub({ pageSize = 100, hourlyLimit = 1e9, hasMergeQueues = true } = {}) {
  const pulls = new Map<string, Pull>();
  const runs = new Map<number, Run>();
  const requests: { method: string; path: string; status?: number; authorization?: string }[] = [];
  const violations: string[] = [];
  let fault: Fault | undefined;
  let usualHeaders: Record<string, string> = {};
  const within = (map, repo) => [...map.values()].filter((each) => each.repo.toLowerCase() === repo.toLowerCase());
  const exists = (repo) => within(pulls, repo).length + within(runs, repo).length > 0;

  function repository({ owner, name }) {
    if (!exists(`${owner}/${name}`)) notFound();
    const all = within(pulls, `${owner}/${name}`).map(pullNode);
    return {
      defaultBranchRef: { name: 'main' },
      pullRequest: ({ number }) => all.find((pull) => pull.number === number) ?? notFound(),
      pullRequests({ states, headRefName, first, after }) {
        const found = all.filter((p) => states.includes(p.state) && p.headRefName === (headRefName ?? p.headRefName));
        const start = Number(after ?? 0);
        const end = start + Math.min(first, pageSize);
        return { nodes: found.slice(start, end), pageInfo: { hasNextPage: end < found.length, endCursor: `${end}` } };
      },
    };
  }

  async function answerQuery(request) {
    const body = await json(request);
    if (!hasMergeQueues && /merge_?queue/i.test(body.query))
      return { status: 200, body: { errors: [NO_MERGE_QUEUES] } };
    const { data, errors } = await runQuery(body, { repository });
    const listed = errors?.map(({ message, path, originalError }) => ({ type: originalError?.type, message, path }));
    violations.push(...(listed ?? []).flatMap(({ type, message }) => (type ? [] : message)));
    return { status: 200, body: { data, errors: listed } };
  }

  function answerRest({ href, pathname, searchParams: query }: URL) {
    const [, repo, id, jobs] =
      /^\/api\/v3\/repos\/([^/]+\/[^/]+)\/actions\/runs(?:\/(\d+)(\/jobs)?)?$/.exec(pathname) ?? [];
    if (!repo) violations.push(`no such route: ${pathname}`);
    if (!repo || !exists(repo)) return NOT_FOUND;
    const valid = (route, body, headers = {}) => {
      violations.push(...restFaults(route, query, body));
      return { status: 200, body, headers };
    };
    const paged = (route, key, items) => {
      const size = Math.min(Number(query.get('per_page') ?? 30), pageSize);
      const page = Number(query.get('page') ?? 1);
      const next = new URL(href);
      next.searchParams.set('page', `${page + 1}`);
      const body = { total_count: items.length, [key]: items.slice((page - 1) * size, page * size) };
      return valid(route, body, page * size < items.length ? { link: `<${next}>; rel="next"` } : {});
    };
    if (!id) {
      const allows = (name, ...values) => !query.has(name) || values.includes(query.get(name));
      const isAsked = (run) => allows('head_sha', run.head_sha) && allows('status', run.status, run.conclusion);
      return paged(RUNS, 'workflow_runs', within(runs, repo).filter(isAsked).map(runBody));
    }
    const run = within(runs, repo).find((each) => each.id === Number(id));
    if (!run) return NOT_FOUND;
    if (!jobs) return valid(`${RUNS}/{run_id}`, runBody(run));
    return paged(
      `${RUNS}/{run_id}/jobs`,
      'jobs',
      run.jobs.map((job) => jobBody(run, job)),
    );
  }

  function answer(request) {
    if (fault && (fault.path?.test(request.url) ?? true)) return fault;
    if (request.headers.authorization?.split(' ')[1] !== TOKEN)
      return { status: 401, body: { message: 'Bad credentials' } };
    return request.url === '/api/graphql' ? answerQuery(request) : answerRest(new URL(request.url, url));
  }

  const server = createServer(async (request, response) => {
    const { status, headers, body = {} } = await answer(request);
    const text = JSON.stringify(body);
    const etag = `"${createHash('sha1').update(text).digest('hex')}"`;
    const sent = status === 200 && request.headers['if-none-match'] === etag ? 304 : status;
    const {
      method,
      url: path,
      headers: { authorization },
    } = request;
    requests.push({ method, path, status: sent, authorization });
    if (!sent) return request.socket.destroy();
    response.writeHead(sent, {
      'content-type': 'application/json',
      'x-ratelimit-limit': hourlyLimit,
      etag,
      ...usualHeaders,
      ...headers,
    });
    response.end(sent === 304 ? undefined : text);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${server.address().port}`;
  const stop = () => new Promise((done) => server.close(done).closeAllConnections());
  onTestFinished(async () => {
    await stop();
    expect(violations).toEqual([]);
  });

  return {
    url,
    token: TOKEN,
    /** The `github:` section. */
    config: { url, token_file: append(join(scratchFolder(), 'token'), `${TOKEN}\n`), poll_interval: '1s' },
    requests,
    stop,
    /** Adds a pull request, or changes the given fields of one. Returns its address. */
    setPull(pull: Pull) {
      const address = `${url}/${pull.repo}/pull/${pull.number}`;
      pulls.set(address, { ...pulls.get(address), ...pull });
      return address;
    },
    /** Adds a run, or changes the given fields of one. */
    setRun(run: Run) {
      const merged = { head_sha: 'sha', status: 'queued', conclusion: null, jobs: [], ...runs.get(run.id), ...run };
      const jobs = merged.jobs.map((job) => ({ name: 'test', status: 'queued', created_at: Date.now(), ...job }));
      runs.set(run.id, { ...merged, jobs });
    },
    /** Adds these to every reply, until it is called with nothing. */
    setHeaders(headers: Record<string, string> = {}) {
      usualHeaders = headers;
    },
    /** Holds until it is called with nothing. */
    setFault(next?: Fault) {
      fault = next;
    },
  };
}
