// Folds finished logs, with no clock: time is what the events say it is.
import type { AgentEvent, DecodedEvent } from '../../events/event.ts';
import { fold } from '../../fold/fold.ts';
import { UNKNOWN } from '../../fold/labels.ts';
import { sessionKey } from '../../fold/session.ts';
import type { FleetState } from '../../fold/state.ts';
import type { Decoded } from '../../ingest/decoder.ts';
import { complete, countLines } from '../sources/source.ts';

/** One input's place in time. */
export interface Timeline {
  modified?: number;
  profile?: string;
  previous?: number;
}

export class Replay {
  private latest = 0;
  /** Events of inputs that have shown no time so far. They wait until the other inputs have said what time it is. */
  private readonly undated = new Map<Timeline, Decoded[]>();

  /** Folded last, whatever the order of the inputs: the fuller channels know a call's project and role. */
  private readonly delayed: AgentEvent[] = [];

  /** Events after `at` are ignored. */
  constructor(
    private readonly state: FleetState,
    private readonly at?: number,
  ) {}

  add(decoded: Decoded, timeline: Timeline): void {
    countLines(this.state, decoded);
    timeline.previous ??= decoded.events.find((event) => event.time !== undefined)?.time;
    const waiting = this.undated.get(timeline) ?? [];
    waiting.push(decoded);
    if (timeline.previous === undefined) {
      this.undated.set(timeline, waiting);
      return;
    }
    this.undated.delete(timeline);
    for (const { events, format = UNKNOWN } of waiting) {
      for (const event of events) {
        timeline.previous = event.time ?? timeline.previous;
        this.fold(event, format, timeline.previous, timeline);
      }
    }
  }

  /** Returns the time at which to judge status. */
  finish(): number {
    const { at, latest, state } = this;
    // Where the agent has said how a session stands, its undated work came just before that.
    const known = new Map<string, number>();
    for (const [key, { lastEventAt, ended, activity }] of state.sessions) {
      known.set(key, ended || activity ? lastEventAt - 1 : lastEventAt);
    }
    for (const [timeline, waiting] of this.undated) {
      const written = at === undefined ? latest : Math.min(at, timeline.modified ?? at);
      for (const { events, format = UNKNOWN } of waiting) {
        for (const event of events) {
          this.fold(event, format, known.get(sessionKey(event.agent ?? format, event.session)) ?? written, timeline);
        }
      }
    }
    for (const event of this.delayed.splice(0)) fold(state, event);
    return at ?? latest;
  }

  private fold(event: DecodedEvent, format: string, time: number, { profile }: Timeline): void {
    if (this.at !== undefined && time > this.at) return;
    if (time > this.latest) this.latest = time;
    const whole = complete(event, format, time, profile);
    if (whole.delayed) this.delayed.push(whole);
    else fold(this.state, whole);
  }
}
