import { type Case, HOST, series, session } from './support.ts';

const ofSession = { ...HOST, agent: 'codex', session: 'a"1', project: 'shop', mode: 'headless' };
const hung = { status: 'stalled', reason: 'hung' };
const wedged = { status: 'working', progress: 0 };
const several = (prefix, count, facts) => Array.from({ length: count }, (_, i) => session(prefix + i, facts)).flat();
const SUMMARIES = {
  stalled: 'A coding agent is stalled.',
  needs_input: 'A coding agent is waiting for a person.',
  working: 'A coding agent is busy but getting nowhere.',
};

/** A session whose one warning has `text` after the session's name at minute `at`. */
const saying = (name, facts, at, text): Case => ({
  name,
  series: session('a"1', facts),
  firing: { [at]: ['warning'] },
  says: {
    at,
    labels: { ...ofSession, severity: 'warning' },
    summary: SUMMARIES[facts.status],
    description: `The codex session a"1 in shop on devbox:9464 ${text}`,
  },
});

const OWNER = { user: 'dev', team: 'web' };
const MOVED = { user: 'dev', team: 'data' };
/** A session whose status series have the owner that `ownerAt` gives for each minute. */
function owned(facts, ownerAt) {
  const owners = [...new Set(Array.from({ length: 100 }, (_, minute) => ownerAt(minute)))];
  return session('a"1', facts).flatMap((each) =>
    each.name === 'agent_session_status'
      ? owners.map((owner) =>
          series(each.name, (m) => (ownerAt(m) === owner ? each.values(m) : undefined), { ...each.labels, ...owner }),
        )
      : each,
  );
}

/** As `saying`, for a session that has an owner. */
function namingOwner(facts, at, text): Case {
  const plain = saying('names the owner', facts, at, text);
  const description = plain.says.description.replace(' in shop', ' of dev in shop');
  const says = { ...plain.says, labels: { ...plain.says.labels, ...OWNER }, description };
  return { ...plain, series: owned(facts, () => OWNER), says };
}

export const SESSION_CASES: Record<string, Case[]> = {
  AgentStalled: [
    namingOwner({ ...hung, since: 1 }, 3, 'has been stalled (hung) for 2m 0s.'),
    ...[0.5, 2].map((namedAt) => ({
      ...saying(
        `stays one alert with one timer if it gains an owner at minute ${namedAt}`,
        hung,
        4,
        'has been stalled (hung) for 4m 0s.',
      ),
      series: owned(hung, (m) => (m < namedAt ? undefined : OWNER)),
      firing: { 1: ['warning'], 2: ['warning'], 2.5: ['warning'], 11: ['warning', 'critical'] },
    })),
    {
      ...namingOwner(hung, 4, 'has been stalled (hung) for 4m 0s.'),
      name: 'stays with the team that it began with',
      series: owned(hung, (m) => (m < 2 ? OWNER : MOVED)),
    },
    {
      name: 'warns after a minute, is critical ten minutes later, and resolves at once',
      series: session('a"1', { status: (m) => (m >= 2 && m < 15 ? 'stalled' : 'working'), reason: 'hung', since: 1.5 }),
      firing: { 2.5: [], 3: ['warning'], 12.5: ['warning'], 13: ['warning', 'critical'], 15: [] },
      says: {
        at: 3,
        labels: { ...ofSession, severity: 'warning' },
        summary: 'A coding agent is stalled.',
        description: 'The codex session a"1 in shop on devbox:9464 has been stalled (hung) for 1m 30s.',
      },
    },
    {
      name: 'stays one alert with one timer while the reason and the project change',
      series: session('a"1', {
        status: 'stalled',
        reason: (m) => (m < 1 ? 'hung' : 'died'),
        project: (m) => (m < 2 ? 'shop' : 'site'),
      }),
      firing: { 1: ['warning'], 2: ['warning'], 11: ['warning', 'critical'] },
      says: {
        at: 4,
        labels: { ...ofSession, severity: 'warning' },
        summary: 'A coding agent is stalled.',
        description: 'The codex session a"1 in shop on devbox:9464 has been stalled (died) for 4m 0s.',
      },
    },
    {
      ...saying(
        'restarts the age that it shows when the reason changes, but neither hold',
        { status: 'stalled', reason: (m) => (m < 8 ? 'hung' : 'died'), since: (m) => (m < 8 ? 0 : 8) },
        10,
        'has been stalled (died) for 2m 0s.',
      ),
      firing: { 7.5: ['warning'], 8: ['warning'], 8.5: ['warning'], 10.5: ['warning'], 11: ['warning', 'critical'] },
    },
    {
      name: 'is critical for a headless loop, and only warns of an interactive one',
      series: ['headless', 'interactive'].flatMap((mode) =>
        session(mode, { status: 'stalled', reason: 'looping', mode }),
      ),
      firing: { 0.5: [], 1: ['warning', 'warning'], 11: ['warning', 'warning', 'critical'] },
    },
    {
      name: 'is silent for a loop that the agent leaves within a minute',
      series: session('a', { status: (m) => (m >= 1 && m < 2 ? 'stalled' : 'working'), reason: 'looping' }),
      silentUntil: 5,
    },
    saying(
      'tells of a notice that was never delivered',
      { status: 'stalled', reason: 'park_overdue', cause: 'queued_notice' },
      2,
      'has been stalled (park_overdue) for 2m 0s. A notice that should have woken it was never delivered.',
    ),
    saying(
      "gives a job's timeout, exit code and address, and only warns",
      {
        status: 'stalled',
        reason: 'failed',
        cause: 'job_timed_out',
        exitCode: 124,
        link: 'https://ci.example/7?runId=1',
      },
      15,
      'has been stalled (failed) for 15m 0s. Its job timed out, or was cancelled. Exit code: 124. Job: https://ci.example/7?runId=1',
    ),
    saying(
      'tells of a runner that vanished',
      { status: 'stalled', reason: 'died', cause: 'job_vanished' },
      2,
      'has been stalled (died) for 2m 0s. Its job stopped reporting with no exit: it timed out, or its runner is gone or cut off.',
    ),
    saying(
      'tells of a usage limit that nobody can resume from, and only warns',
      { status: 'stalled', reason: 'failed', cause: 'usage_limit' },
      15,
      'has been stalled (failed) for 15m 0s. Its usage limit has reset, and nobody is there to resume it.',
    ),
    saying(
      'says when the stall is inferred',
      { status: 'stalled', reason: 'failed', inferred: 1 },
      2,
      'has been stalled (failed) for 2m 0s. This is inferred: nothing marked the end of its turn.',
    ),
    {
      name: 'is never critical for an interactive session, a failure or an unfinished pull request',
      series: [
        ...session('a', { ...hung, mode: 'interactive' }),
        ...session('b', { status: 'stalled', reason: 'failed' }),
        ...session('c', { status: 'stalled', reason: 'unfinished_pr' }),
      ],
      firing: { 30: ['warning', 'warning', 'warning'] },
    },
    {
      name: 'keeps firing, and keeps its timer, while the collector restarts',
      series: [
        ...session('a', { ...hung, status: (m) => (m >= 5 && m < 7 ? undefined : 'stalled') }),
        series('up', (m) => m < 5 || m >= 6),
        series('agent_exporter_ready', (m) => (m >= 5 && m < 6 ? undefined : m < 5 || m >= 7)),
      ],
      firing: { 5.5: ['warning'], 6.5: ['warning'], 7: ['warning'], 11: ['warning', 'critical'] },
    },
    {
      name: 'gives way to AgentExporterDown when the collector stays away',
      series: [
        ...session('a', { ...hung, status: (m) => (m < 3 ? 'stalled' : undefined) }),
        series('up', (m) => m < 3),
      ],
      besides: ['AgentExporterDown'],
      firing: { 6: ['warning'], 9: [] },
    },
    {
      name: 'is silent for two short stalls',
      series: session('a', { ...hung, status: (m) => (m % 1.5 === 1 ? 'working' : 'stalled') }),
      silentUntil: 3,
    },
    {
      name: 'is silent for what looks stalled only while the collector catches up',
      series: [
        ...session('a', { ...hung, status: (m) => (m < 3 ? 'stalled' : 'idle') }),
        series('agent_exporter_ready', (m) => m >= 3),
      ],
      silentUntil: 6,
    },
    {
      name: 'is silent, like every other rule, for a cancelled CI run',
      series: several('job', 4, { progress: 1, status: (m) => (m < 2 ? 'working' : m < 62 ? 'idle' : undefined) }),
      silentUntil: 90,
    },
  ],
  AgentNeedsInput: [
    namingOwner({ status: 'needs_input', since: 1 }, 6, 'has waited 5m 0s for an answer or a permission.'),
    {
      name: 'fires after five minutes and never becomes a stall',
      series: session('a"1', { status: (m) => (m < 90 ? 'needs_input' : 'idle'), progress: 0 }),
      firing: { 4.5: [], 5: ['warning'], 89: ['warning'], 90: [] },
      says: {
        at: 6,
        labels: { ...ofSession, severity: 'warning' },
        summary: 'A coding agent is waiting for a person.',
        description: 'The codex session a"1 in shop on devbox:9464 has waited 6m 0s for an answer or a permission.',
      },
    },
    saying(
      'says when the prompt is inferred',
      { status: 'needs_input', cause: 'unseen_prompt', inferred: 1 },
      6,
      'has waited 6m 0s for a permission, probably. This is inferred: a tool is open and silent, and a prompt would not show. The tool may have frozen instead.',
    ),
    saying(
      'tells of a usage limit that has reset',
      { status: 'needs_input', cause: 'usage_limit' },
      6,
      'has waited 6m 0s to be resumed, now that its usage limit has reset.',
    ),
    {
      name: 'is silent for an inferred prompt whose tool returns in time',
      series: session('a', { status: (m) => (m < 4.5 ? 'needs_input' : 'working'), cause: 'unseen_prompt' }),
      silentUntil: 10,
    },
    {
      name: 'is silent for questions that are each answered in time',
      series: session('a', { status: (m) => (m % 5 === 4.5 ? 'working' : 'needs_input') }),
      silentUntil: 15,
    },
  ],
  AgentNoProgress: [
    namingOwner(
      wedged,
      80,
      'is working, but no model call has landed for 1h 20m 0s (the limit is 1h), and no single wait explains it.',
    ),
    {
      name: 'fires for a retry storm, and resolves when a call lands',
      series: session('a"1', { status: 'working', progress: (m) => (m < 80 ? 0 : 80), lastEvent: (m) => m }),
      firing: { 75: [], 76: ['warning'], 80: [] },
      says: {
        at: 76,
        labels: { ...ofSession, severity: 'warning' },
        summary: 'A coding agent is busy but getting nowhere.',
        description:
          'The codex session a"1 in shop on devbox:9464 is working, but no model call has landed for 1h 16m 0s (the limit is 1h), and no single wait explains it.',
      },
    },
    {
      name: 'fires for back-to-back parks',
      series: session('a', { ...wedged, park: { kind: 'poll', start: (m) => m - (m % 20) } }),
      firing: { 76: ['warning'] },
    },
    {
      name: "fires for a retry storm behind tomorrow's cron",
      series: session('a', { ...wedged, inTurn: 1, lastEvent: (m) => m, park: { kind: 'cron', start: 0 } }),
      firing: { 76: ['warning'] },
    },
    ...['printing', 'computing'].map((activity) =>
      saying(
        `says that a tool is still ${activity}, even behind a background task`,
        {
          ...wedged,
          inTurn: 1,
          lastEvent: 0,
          tool: 0,
          cause: `tool_${activity}`,
          park: { kind: 'background', start: 0 },
        },
        76,
        `is working, but no model call has landed for 1h 16m 0s (the limit is 1h), and its tool is still ${activity}.`,
      ),
    ),
    {
      name: 'is silent for a build that prints for 70 minutes',
      series: session('a', { status: 'working', progress: (m) => (m < 70 ? 0 : 70), tool: 0, cause: 'tool_printing' }),
      silentUntil: 100,
    },
    {
      name: 'is silent while one park covers the time',
      series: [
        ...session('polls', { ...wedged, inTurn: 1, lastEvent: (m) => m, park: { kind: 'poll', start: 0.1 } }),
        ...session('built-first', { ...wedged, park: { kind: 'sleep', start: 10 } }),
        ...session('between-turns', { ...wedged, inTurn: 0, park: { kind: 'wakeup', start: -1 } }),
        ...session('sleeps-before-cron', { ...wedged, inTurn: 1, lastEvent: 1, park: { kind: 'cron', start: -30 } }),
      ],
      silentUntil: 120,
    },
    {
      name: 'is silent for the first prompt after lunch',
      series: session('a', {
        mode: 'interactive',
        status: (m) => (m < 90 ? 'idle' : 'working'),
        progress: (m) => (m < 91 ? 0 : 90),
      }),
      silentUntil: 120,
    },
    { name: 'is silent where progress is unknown', series: session('a', { status: 'working' }), silentUntil: 90 },
  ],
  AgentFleetWedged: [
    {
      name: 'fires once across hosts, ignoring sessions between turns',
      series: [
        ...several('here', 2, { ...wedged, inTurn: 1 }),
        ...session('there', { ...hung, progress: 0, inTurn: 1, labels: { instance: 'runner:9464' } }),
        ...several('fine', 2, { status: 'working', progress: (m) => m, inTurn: 1 }),
        ...several('resting', 3, { ...wedged, inTurn: 0 }),
      ],
      besides: ['AgentStalled'],
      firing: { 20: [], 21: ['critical'] },
      says: {
        at: 21,
        labels: { agent: 'codex', severity: 'critical' },
        summary: "Most of an agent's headless sessions have stopped at once.",
        description:
          '3 headless codex sessions, most of those in a turn, have made no progress for over 15m with no wait and no open tool. The provider is probably down. One of their hosts is devbox:9464.',
      },
    },
    {
      name: 'fires without the turn gauge',
      series: [...several('stuck', 3, wedged), ...several('later', 3, { ...wedged, park: { kind: 'cron', start: 0 } })],
      firing: { 21: ['critical'] },
    },
    {
      name: 'is silent for three jobs starting on a quiet fleet',
      series: several('job', 3, { status: (m) => (m < 60 ? undefined : 'working'), progress: 60, inTurn: 1 }),
      silentUntil: 74,
    },
    {
      name: 'is silent for half of a fleet',
      series: [...several('stuck', 3, wedged), ...several('fine', 3, { status: 'working', progress: (m) => m })],
      silentUntil: 30,
    },
    {
      name: 'is silent for half of a fleet whose other half loops',
      series: [
        ...several('stuck', 3, wedged),
        ...several('loop', 3, { ...hung, reason: 'looping', progress: (m) => m }),
      ],
      besides: ['AgentStalled'],
      silentUntil: 30,
    },
    ...Object.entries({
      parked: { park: { kind: 'poll', start: 0 } },
      'running a tool': { tool: 1 },
      interactive: { mode: 'interactive' },
      'another agent': { labels: { agent: 'stella' } },
      'waiting for a person': { status: 'needs_input' },
      dead: { status: 'stalled', reason: 'died' },
    }).map(([state, facts]) => ({
      name: `is silent when the third session is ${state}`,
      series: [...several('stuck', 2, wedged), ...session('third', { ...wedged, ...facts })],
      besides: ['AgentStalled', 'AgentNeedsInput'],
      silentUntil: 25,
    })),
  ],
  AgentContextNearlyFull: [
    {
      name: 'fires at 90%, and resolves on compaction',
      series: [
        series('agent_session_context_ratio', (m) => (m < 2 ? 0.9 : 0.2), { agent: 'codex', session: 'a' }),
        series('agent_session_info', 1, { agent: 'codex', session: 'a', project: 'shop' }),
      ],
      firing: { 1: ['info'], 2: [] },
      says: {
        at: 1,
        labels: { ...HOST, agent: 'codex', session: 'a', severity: 'info' },
        summary: "A coding agent's context window is nearly full.",
        description: 'The codex session a in shop on devbox:9464 has used 90% of its context window.',
      },
    },
    {
      name: 'names the owner',
      series: [
        series('agent_session_context_ratio', 0.9, { agent: 'codex', session: 'a"1' }),
        ...owned({ status: 'working' }, () => OWNER),
      ],
      firing: { 1: ['info'] },
      says: {
        at: 1,
        labels: { ...HOST, ...OWNER, agent: 'codex', session: 'a"1', severity: 'info' },
        summary: "A coding agent's context window is nearly full.",
        description: 'The codex session a"1 of dev on devbox:9464 has used 90% of its context window.',
      },
    },
    { name: 'is silent at 89%', series: [series('agent_session_context_ratio', 0.89)], silentUntil: 10 },
  ],
};
