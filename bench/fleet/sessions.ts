// The fleet's sessions, as back-dated native events, each with the answer that the rules must give.
import { Random } from '../support/random.ts';

type Step = [minutesAgo: number, type: string, fields?: object];

interface Story {
  steps: Step[];
  /** Set if it is a planted stall. */
  reason?: string;
  /** It is stalled at first, and resumes once both engines have seen that. */
  resumes?: boolean;
}

export interface Session extends Story {
  id: string;
  agent: string;
}

const CALL = { model: 'gpt-5', input: 1200, cache_read: 30_000, output: 400 };
const start = (ago: number, fields?: object): Step => [ago, 'session_started', { mode: 'headless', ...fields }];
const turn = (ago: number, ...rest: Step[]): Story => ({
  steps: [start(ago), [ago, 'turn_started'], [ago, 'model_call', CALL], ...rest],
});
const park = (ago: number, kind: string, minutes: number): Step => [
  ago,
  'parked',
  { kind, deadline_seconds: minutes * 60 },
];
const tool = (ago: number, fields?: object): Step => [ago, 'tool_started', { call: 'c1', tool: 'Bash', ...fields }];
const ended = (ago: number, outcome = 'completed'): Step => [ago, 'turn_ended', { outcome }];
const pullRequest = (ago: number, fields: object): Step => [
  ago,
  'pull_request',
  { url: 'https://github.com/acme/shop/pull/7', state: 'open', ...fields },
];

const STALLS: Story[] = [
  { reason: 'hung', ...turn(20) },
  { reason: 'hung', ...turn(25, tool(25)) },
  { reason: 'park_overdue', ...turn(30, park(30, 'poll', 10)) },
  { reason: 'never_booted', steps: [start(10, { expects_signal: true })] },
  { reason: 'failed', ...turn(10, ended(9, 'failed')) },
  { reason: 'unfinished_pr', ...turn(10, pullRequest(10, { ci: 'failing' }), ended(9)) },
];

// Each stays healthy for nine minutes, which is longer than a run may take. Most are silent past `hang_timeout`.
const HEALTHY: Story[] = [
  turn(0),
  turn(0, tool(0)),
  turn(40, park(40, 'poll', 90)),
  turn(20, park(20, 'rate_limit', 45)),
  turn(120, park(120, 'sleep', 180)),
  turn(30, park(30, 'cron', 600), ended(30)),
  turn(30, tool(30, { timeout_seconds: 3600 })),
  turn(5, tool(5)),
  turn(20, ended(19)),
  turn(20, pullRequest(20, { ci: 'passing', review: 'approved', merge: 'ready' }), ended(19)),
];

const AGENTS = ['builder', 'reviewer', 'triager'];

/** Of every 100 sessions, two are stalled for good and one resumes. */
function storyOf(index: number): Story {
  if (index % 100 === 1) return { ...turn(20), resumes: true };
  const story = index % 50 === 0 ? STALLS[(index / 50) % STALLS.length] : HEALTHY[index % HEALTHY.length];
  return story as Story;
}

export function fleetSessions(count: number): Session[] {
  const random = new Random(1);
  return Array.from({ length: count }, (_, index) => ({
    ...storyOf(index),
    id: random.uuid(),
    agent: random.pick(AGENTS),
  }));
}

export function historyOf(sessions: Session[]): string[] {
  const now = Date.now();
  return sessions.flatMap(({ id, agent, steps }) =>
    steps.map(([ago, type, fields]) => {
      const project = type === 'session_started' ? `project-${id[0]}` : undefined;
      return JSON.stringify({ type, session: id, agent, time: now - ago * 60_000, project, ...fields });
    }),
  );
}

export function resumptionOf(sessions: Session[]): string[] {
  const resuming = sessions.filter(({ resumes }) => resumes);
  return historyOf(resuming.map((session) => ({ ...session, steps: [[0, 'model_call', CALL]] })));
}
