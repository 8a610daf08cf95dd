import { OTHER } from '../fold/labels.ts';
import { STATUSES } from '../fold/session.ts';
import type { SessionView } from '../fold/view.ts';
import { type Gauge, gauge, inSeconds, type Sample, type Snapshot, sessionsWithSeries } from './snapshot.ts';

function perSession(name: string, help: string, labels: string[], read: (session: SessionView) => Sample[]): Gauge {
  return gauge(`agent_session_${name}`, help, ['agent', 'session', ...labels], (snapshot) => {
    const samples: Sample[] = [];
    for (const session of sessionsWithSeries(snapshot)) {
      for (const sample of read(session)) samples.push(sample.toSpliced(1, 0, session.agent, session.id) as Sample);
    }
    return samples;
  });
}

function sessionValue(name: string, help: string, read: (session: SessionView) => number | undefined): Gauge {
  return perSession(name, help, [], (session) => [[read(session)]]);
}

/** An agent none of whose sessions has series is counted under `other`, so that agents cannot multiply series either. */
function countByStatus(snapshot: Snapshot): Sample[] {
  const all = new Set([...(snapshot.agents ?? []), ...sessionsWithSeries(snapshot).map((session) => session.agent)]);
  const counts = new Map<string, number>();
  for (const session of snapshot.sessions) {
    if (!all.has(session.agent)) all.add(OTHER);
    const key = session.status + (all.has(session.agent) ? session.agent : OTHER);
    counts.set(key, (counts.get(key) ?? 0) + 1);
  }
  return [...all].flatMap((agent) =>
    STATUSES.map((status): Sample => [counts.get(status + agent) ?? 0, agent, status]),
  );
}

function pullRequests(session: SessionView): Sample[] {
  // The same name and number on two hosts would make one series twice, which fails a whole scrape.
  const samples = new Map<string, Sample>();
  for (const { repo, number, bucket } of session.pull_requests) {
    if (repo && number) samples.set(`${repo}#${number}`, [1, repo, number, bucket]);
  }
  return [...samples.values()];
}

const OWNER = ['user', 'team'];
const QUOTA = ['agent', 'profile', 'window'];

export const SESSION_GAUGES: readonly Gauge[] = [
  gauge('agent_sessions', 'Sessions in each status.', ['agent', 'status'], countByStatus),
  perSession(
    'status',
    "1 for the session's status and 0 for the other four.",
    ['project', 'mode', 'status', ...OWNER],
    (s) => STATUSES.map((status) => [Number(status === s.status), s.project, s.mode, status, s.user, s.team]),
  ),
  perSession('info', 'Facts about a session. Always 1.', ['project', 'model', 'mode', ...OWNER], (s) => [
    [1, s.project, s.model, s.mode, s.user, s.team],
  ]),
  perSession('stall_info', 'Why a stalled session is stalled. Always 1.', ['reason'], (s) =>
    s.stall_reason ? [[1, s.stall_reason]] : [],
  ),
  perSession('cause_info', 'What lies behind the status, where there is more to say. Always 1.', ['cause'], (s) =>
    s.cause ? [[1, s.cause]] : [],
  ),
  perSession('status_inferred', "1 while the session's status is inferred, else absent.", ['project', 'status'], (s) =>
    s.inferred ? [[1, s.project, s.status]] : [],
  ),
  perSession('pull_request_info', "A session's pull requests. Always 1.", ['repo', 'number', 'bucket'], pullRequests),
  perSession('link_info', 'The address that `run --link` gave. Always 1.', ['url'], (s) =>
    s.job_url ? [[1, s.job_url]] : [],
  ),
  sessionValue('exit_code', 'The exit code of a `run --job` that has ended.', (s) => s.exit_code),
  sessionValue('turn_open', '1 while a turn is open, else 0.', (s) => Number(s.in_turn)),
  sessionValue('context_tokens', 'The prompt size of the latest main-loop call.', (s) => s.context_tokens),
  sessionValue('context_window_tokens', "The size of the session's context window.", (s) => s.context_window_tokens),
  sessionValue('context_ratio', 'The context as a share of its window.', (s) => s.context_ratio),
  sessionValue('cost_usd', "The cost of the session's priced calls, in US dollars.", (s) => s.cost_usd),
  sessionValue(
    'unpriced_calls',
    "The calls that the session's cost leaves out, if there are any.",
    (s) => s.unpriced_calls || undefined,
  ),
  sessionValue('status_since_timestamp_seconds', 'When the current status began.', (s) => s.status_since),
  sessionValue('last_event_timestamp_seconds', "The time of the session's latest event.", (s) => s.last_event),
  sessionValue(
    'progress_timestamp_seconds',
    'The latest turn start, answer or landed call, plus any host sleep since.',
    (s) => s.progress,
  ),
  perSession('park_start_timestamp_seconds', 'When the park that ends last began.', ['kind'], ({ park }) =>
    park ? [[park.start, park.kind]] : [],
  ),
  perSession('park_deadline_timestamp_seconds', 'The deadline of the park that ends last.', ['kind'], ({ park }) =>
    park ? [[park.deadline, park.kind]] : [],
  ),
  perSession('tool_start_timestamp_seconds', 'When the oldest open tool call began.', ['tool'], ({ tool }) =>
    tool ? [[tool.start, tool.name]] : [],
  ),
  gauge('agent_quota_used_ratio', 'The share of a rate-limit window that is used.', QUOTA, ({ quotas }) =>
    quotas.map((quota) => [quota.usedRatio, quota.agent, quota.profile, quota.window]),
  ),
  gauge('agent_quota_reset_timestamp_seconds', 'When a rate-limit window resets.', QUOTA, ({ quotas }) =>
    quotas.map((quota) => [inSeconds(quota.resetsAt), quota.agent, quota.profile, quota.window]),
  ),
];
