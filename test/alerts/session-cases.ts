import { type Case, HOST, series, session } from './support.ts';

const ofSession = { ...HOST, agent: 'codex', session: 'a"1', project: 'shop', mode: 'headless' };
const hung = { status: 'stalled', reason: 'hung' };
const wedged = { status: 'working', progress: 0 };
const several = (prefix, count, facts) => Array.from({ length: count }, (_, i) => session(prefix + i, facts)).flat();

export const SESSION_CASES: Record<string, Case[]> = {
  AgentStalled: [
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
    {
      name: 'is silent for questions that are each answered in time',
      series: session('a', { status: (m) => (m % 5 === 4.5 ? 'working' : 'needs_input') }),
      silentUntil: 15,
    },
  ],
  AgentNoProgress: [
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
    { name: 'is silent at 89%', series: [series('agent_session_context_ratio', 0.89)], silentUntil: 10 },
  ],
};
