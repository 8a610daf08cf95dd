// The things compared: the collector's alerts about a session, and plain timers.
import { agentNamed } from '../../src/agents/index.ts';
import { newState } from '../../src/collector/new-state.ts';
import { completeLive } from '../../src/collector/sources/source.ts';
import { defaultConfig } from '../../src/config/schema.ts';
import { fold } from '../../src/fold/fold.ts';
import type { ProbeFacts } from '../../src/fold/moment.ts';
import { PARK_RULES } from '../../src/fold/parks.ts';
import { review } from '../../src/fold/review.ts';
import type { Session } from '../../src/fold/session.ts';
import { type SessionView, viewOf } from '../../src/fold/view.ts';
import { RecordDecoder } from '../../src/ingest/decoder.ts';
import { isWithin, MINUTE, overlap, SECOND, type Timeline, type Truth, type Write } from './timeline.ts';

export const ALERTS = ['AgentStalled', 'AgentNeedsInput', 'AgentNoProgress'] as const;
export type Alert = (typeof ALERTS)[number];

const TIMER_MINUTES = [3, 10, 30] as const;
export const TIMERS = TIMER_MINUTES.map((minutes) => `${minutes} min timer` as const);
export type Pager = Alert | (typeof TIMERS)[number];

/** Called with a rising time and what was written since the last call. Gives the pagers that are firing. */
type Watcher = (now: number, writes: readonly Write[]) => Pager[];

const CPU_WINDOW = 30 * SECOND;
const config = defaultConfig();
const HOLDS: Record<Alert, number> = {
  AgentStalled: config.alerts.stalled.for,
  AgentNeedsInput: config.alerts.needs_input.for,
  AgentNoProgress: config.alerts.no_progress.for,
};

const latest = (times: number[], now: number): number | undefined => times.findLast((at) => at <= now);

/** No more than the real probes could find out: output needs an agent that keeps it in files, the rest a pid or a lock. */
function probe(session: Session, truth: Truth, now: number): ProbeFacts {
  const output = agentNamed(session.agent)?.toolOutput && {
    outputAt: latest(truth.outputs, now),
    parkOutputAt: latest(truth.monitorOutputs, now),
  };
  if (session.process === undefined && session.lockFile === undefined) return { ...output };
  if (truth.goneAt !== undefined && now >= truth.goneAt) return { process: 'gone' };
  const response = truth.responses.findLast(([from]) => from <= now);
  const responseAt = response && Math.min(now, response[1]);
  return { ...output, process: 'alive', responseAt, toolCpu: overlap(truth.cpu, [now - CPU_WINDOW, now]) / CPU_WINDOW };
}

/** Follows the rule for `AgentNoProgress` in src/generate/rules/sessions.ts, for a session that is working. */
function lacksProgress({ progress, park, cause, last_event = 0, in_turn }: SessionView, now: number): boolean {
  const { after, park_within } = config.alerts.no_progress;
  if (progress === undefined || now - progress * SECOND <= after) return false;
  if (cause === 'tool_printing' || cause === 'tool_computing') return true;
  const isSoonAfter = (seconds: number): boolean => (seconds - progress) * SECOND < park_within;
  if (park?.start === undefined || !isSoonAfter(park.start)) return true;
  return in_turn && !PARK_RULES[park.kind].excusesSilence && !isSoonAfter(last_event);
}

export function watchAlerts({ name, format, truth, writes: allWrites }: Timeline): Watcher {
  const state = newState(config);
  const decoders = new Map<string, RecordDecoder>();
  const pending = new Map<string, { alert?: Alert; since: number }>();
  let previousAt: number | undefined;

  function read({ at, path, text }: Write, isLastOfBurst: boolean): void {
    const decoder = decoders.get(path) ?? new RecordDecoder({ path, session: name }, format);
    decoders.set(path, decoder);
    if (text === undefined) decoder.removed();
    else decoder.line(Buffer.from(text), { line: 0, offset: 0 });
    if (isLastOfBurst) decoder.flush();
    const decoded = decoder.take();
    if (decoded.problems[0]) throw new Error(`${name}: ${path}: ${decoded.problems[0].cause}`);
    for (const event of completeLive(decoded, at, at)) fold(state, event);
  }

  return (now, writes) => {
    for (const [index, write] of writes.entries()) {
      const next = writes[index + 1];
      read(write, next?.path !== write.path || next.at !== write.at);
    }
    const moment = { now, limits: config.status, sleeps: truth.hostSleeps.filter(([, to]) => to <= now) };
    const probes = (session: Session): ProbeFacts => probe(session, truth, now);
    review(state, moment, { probes, previousAt });
    previousAt = now;
    // A case that is not understood would pass as a healthy one.
    const isAllRead = writes.length > 0 && writes.at(-1) === allWrites.at(-1);
    if (isAllRead && state.sessions.size + state.forgotten.size === 0) throw new Error(`${name}: no session was seen`);

    function conditionOf(session: Session): Alert | undefined {
      const status = session.judged?.status;
      if (status === 'stalled') return 'AgentStalled';
      if (status === 'needs_input') return 'AgentNeedsInput';
      if (status !== 'working') return undefined;
      return lacksProgress(viewOf(state, session, probes(session), moment), now) ? 'AgentNoProgress' : undefined;
    }

    return [...state.sessions].flatMap(([key, session]) => {
      const alert = conditionOf(session);
      const before = pending.get(key);
      const since = before && before.alert === alert ? before.since : now;
      pending.set(key, { alert, since });
      return alert && now - since >= HOLDS[alert] ? [alert] : [];
    });
  };
}

/** A timer sees every write and all tool output, stops while the host sleeps, is off between turns and has no hold. */
export function watchTimers({ truth }: Timeline): Watcher {
  const outputs = [truth.outputs, truth.monitorOutputs, truth.backgroundOutputs];
  let writtenAt = 0;
  return (now, writes) => {
    writtenAt = writes.at(-1)?.at ?? writtenAt;
    if (isWithin(truth.rests, now)) return [];
    const heardAt = Math.max(writtenAt, ...outputs.map((times) => latest(times, now) ?? 0));
    const silence = now - heardAt - overlap(truth.hostSleeps, [heardAt, now]);
    return TIMER_MINUTES.flatMap((minutes) => (silence >= minutes * MINUTE ? [`${minutes} min timer` as const] : []));
  };
}
