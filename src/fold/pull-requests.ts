import type { EventOf } from '../events/event.ts';
import type { PullRequest } from './session.ts';
import { addBounded, type Step } from './state.ts';

export type Bucket = 'unfinished' | 'clean' | 'open' | 'merged' | 'closed';

const FACTS = ['state', 'draft', 'ci', 'review', 'merge'] as const;
const ADDRESS = /^(https?:\/\/)(?:[^/@]*@)?([^/]+)\/([\w./-]+?)(?:\/-)?\/(pulls?|merge_requests|pull-requests)\/(\d+)/;

export interface PullAddress {
  /** With no credentials, query or trailing page. */
  url: string;
  host: string;
  repo: string;
  number: string;
}

export function pullAddress(url: string): PullAddress | undefined {
  const [, scheme, host, repo, kind, number] = ADDRESS.exec(url) ?? [];
  if (!host || !repo || !number) return undefined;
  return { url: `${scheme}${host}/${repo}/${kind}/${number}`, host, repo, number };
}

export function notePullRequest(step: Step, event: EventOf<'pull_request'>): void {
  const url = pullAddress(event.url)?.url ?? event.url;
  let pull = step.session.pulls.find((known) => known.url.toLowerCase() === url.toLowerCase());
  if (!pull) {
    pull = { url, changedAt: event.time };
    addBounded(step, step.session.pulls, pull);
  }
  if (event.time < pull.changedAt) return;
  for (const fact of FACTS) {
    if (event[fact] !== undefined && event[fact] !== pull[fact]) {
      Object.assign(pull, { [fact]: event[fact], changedAt: event.time });
    }
  }
}

export function bucketOf({ state, draft, ci, review, merge }: PullRequest): Bucket {
  if (state === 'merged' || state === 'closed') return state;
  if (draft || ci === 'failing' || review === 'changes_requested' || merge === 'conflicting') return 'unfinished';
  return merge === 'ready' || review === 'approved' || review === 'required' ? 'clean' : 'open';
}
