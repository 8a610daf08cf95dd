// The things compared: each is asked, at every evaluation, whether it is paging.
import { agentNamed } from '../../src/agents/index.ts';
import { newState } from '../../src/collector/new-state.ts';
import { completeLive } from '../../src/collector/sources/source.ts';
import { defaultConfig } from '../../src/config/schema.ts';
import { fold } from '../../src/fold/fold.ts';
import type { ProbeFacts } from '../../src/fold/moment.ts';
import { review } from '../../src/fold/review.ts';
import type { Session } from '../../src/fold/session.ts';
import { RecordDecoder } from '../../src/ingest/decoder.ts';
import { isWithin, MINUTE, overlap, SECOND, type Timeline, type Truth, type Write } from './timeline.ts';

const CPU_WINDOW = 30 * SECOND;

export interface Pager {
  name: string;
  /** Gives a function to call with a rising time and what was written since the last call. */
  watch(timeline: Timeline): (now: number, writes: readonly Write[]) => boolean;
}

const latest = (times: number[], now: number): number | undefined => times.findLast((at) => at <= now);

/** No more than the real probes could find out: they need a pid or a lock, and an agent that keeps output files. */
function probe(session: Session, truth: Truth, now: number): ProbeFacts {
  if (session.process === undefined && session.lockFile === undefined) return {};
  if (truth.goneAt !== undefined && now >= truth.goneAt) return { process: 'gone' };
  return {
    process: 'alive',
    toolCpu: overlap(truth.cpu, [now - CPU_WINDOW, now]) / CPU_WINDOW,
    outputAt: agentNamed(session.agent)?.toolOutput ? latest(truth.outputs, now) : undefined,
  };
}

const config = defaultConfig();

export const agentStalled: Pager = {
  name: 'AgentStalled',
  watch({ name, format, truth, writes: allWrites }) {
    const state = newState(config);
    const decoders = new Map<string, RecordDecoder>();
    let stalledSince = new Map<string, number>();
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
      review(state, moment, { probes: (session) => probe(session, truth, now), previousAt });
      previousAt = now;
      // A case that is not understood would pass as a healthy one.
      const isAllRead = writes.length > 0 && writes.at(-1) === allWrites.at(-1);
      if (isAllRead && state.sessions.size + state.forgotten.size === 0)
        throw new Error(`${name}: no session was seen`);
      const stalled = [...state.sessions].filter(([, session]) => session.judged?.status === 'stalled');
      stalledSince = new Map(stalled.map(([key]) => [key, stalledSince.get(key) ?? now]));
      return [...stalledSince.values()].some((since) => now - since >= config.alerts.stalled.for);
    };
  },
};

/** Sees every write and all tool output, stops while the host sleeps, is off between turns and has no hold. */
function silenceTimer(minutes: number): Pager {
  return {
    name: `${minutes} min timer`,
    watch({ truth }) {
      let writtenAt = 0;
      return (now, writes) => {
        writtenAt = writes.at(-1)?.at ?? writtenAt;
        const heardAt = Math.max(writtenAt, latest(truth.outputs, now) ?? 0, latest(truth.backgroundOutputs, now) ?? 0);
        const silence = now - heardAt - overlap(truth.hostSleeps, [heardAt, now]);
        return silence >= minutes * MINUTE && !isWithin(truth.rests, now);
      };
    },
  };
}

export const PAGERS: readonly Pager[] = [agentStalled, ...[3, 10, 30].map(silenceTimer)];
