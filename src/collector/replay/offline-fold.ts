// Folds finished logs with no clock, so events that carry no time are dated from those around them.
import type { AgentEvent, DecodedEvent } from '../../events/event.ts';
import { fold, foldDue } from '../../fold/fold.ts';
import { UNKNOWN } from '../../fold/labels.ts';
import { type Session, sessionKey } from '../../fold/session.ts';
import type { FleetState } from '../../fold/state.ts';
import type { Decoded } from '../../ingest/decoder.ts';
import { HomeUsers } from '../home-users.ts';
import { type Batch, complete, countLines } from '../sources/source.ts';

/** What is known of the times in one file or pipe. */
interface Timeline {
  modified?: number;
  /** The time of the last event that had one. */
  previous?: number;
  /** While the input has shown no time, its events wait until it, or the other inputs, have said what time it is. */
  waiting: Decoded[];
  /** When each of its sessions had last ended a turn, in the inputs that came before it. */
  follows?: Map<string, number | undefined>;
}

export class OfflineFold {
  private readonly timelines = new Map<Batch['place'], Timeline>();
  private readonly users: HomeUsers;
  private latest = 0;

  /** Folded last, whatever the order of the inputs: the fuller channels know a call's project and role. */
  private readonly delayed: AgentEvent[] = [];

  /** Events after `at` are ignored. */
  constructor(
    private readonly state: FleetState,
    private readonly at?: number,
  ) {
    this.users = new HomeUsers(state.settings.homes ?? []);
  }

  take({ decoded, place, writtenAt, uid }: Batch): void {
    // Only a file has an owner. The name of a pipe is no path.
    if (uid !== undefined) this.users.mark(decoded.events, place, uid);
    const timeline: Timeline = this.timelines.get(place) ?? { modified: writtenAt, waiting: [] };
    this.timelines.set(place, timeline);
    countLines(this.state, decoded);
    timeline.previous ??= decoded.events.find((event) => event.time !== undefined)?.time;
    timeline.waiting.push(decoded);
    if (timeline.previous === undefined) {
      for (const { agent = decoded.format ?? UNKNOWN, session } of decoded.events) {
        const key = sessionKey(agent, session);
        timeline.follows ??= new Map();
        timeline.follows.set(key, this.sessionAt(key)?.lastTurn?.endedAt);
      }
      return;
    }
    timeline.follows = undefined;
    for (const { events, format = UNKNOWN } of timeline.waiting.splice(0)) {
      for (const event of events) {
        timeline.previous = event.time ?? timeline.previous;
        this.fold(event, format, timeline.previous);
      }
    }
  }

  /** Returns the time at which to judge status. */
  finish(): number {
    const { at, latest, state } = this;
    // Undated events are put just before a session's end or its reported activity, so that they do not override it.
    const known = new Map<string, number>();
    const lastRuns = new Map<string, number | undefined>();
    for (const key of new Set([...this.timelines.values()].flatMap(({ follows }) => [...(follows?.keys() ?? [])]))) {
      const session = this.sessionAt(key);
      if (!session) continue;
      const { lastEventAt, ended, activity, turn, lastTurn, fullyReported } = session;
      if (!fullyReported) lastRuns.set(key, (turn ?? lastTurn)?.startedAt);
      known.set(key, ended || activity ? lastEventAt - 1 : lastEventAt);
    }
    for (const { modified, waiting, follows } of this.timelines.values()) {
      const written = at === undefined ? latest : Math.min(at, modified ?? at);
      for (const { events, format = UNKNOWN } of waiting) {
        for (const event of events) {
          const key = sessionKey(event.agent ?? format, event.session);
          const [before, next] = [follows?.get(key), lastRuns.get(key)];
          // A run that was given between two others of its session keeps that place.
          const isBetween = before !== undefined && next !== undefined && before < next;
          this.fold(event, format, isBetween ? before : (known.get(key) ?? written));
        }
      }
    }
    for (const event of this.delayed.splice(0)) fold(state, event, 0);
    // There is no clock, so whatever waits for a better channel does so until every input has been read.
    foldDue(state, Number.POSITIVE_INFINITY);
    this.withdrawStandIns();
    return at ?? latest;
  }

  private sessionAt(key: string): Session | undefined {
    return this.state.sessions.get(key) ?? this.state.forgotten.get(key);
  }

  /** Output that was cut off may never have named its session, but its open turn is one that the agent's files have. */
  private withdrawStandIns(): void {
    const open = [...this.state.sessions.values()].filter(({ turn, turnId }) => turn && turnId !== undefined);
    const turnOf = ({ agent, turn, turnId }: Session): string => `${agent} ${turn?.startedAt} ${turnId}`;
    const filed = new Set(open.filter(({ fullyReported }) => fullyReported).map(turnOf));
    for (const { agent, id } of open.filter((session) => !session.fullyReported && filed.has(turnOf(session)))) {
      fold(this.state, { type: 'session_withdrawn', agent, session: id, time: this.latest }, 0);
    }
  }

  private fold(event: DecodedEvent, format: string, time: number): void {
    if (this.at !== undefined && time > this.at) return;
    if (time > this.latest) this.latest = time;
    const whole = complete(event, format, time);
    if (whole.delayed) this.delayed.push(whole);
    else fold(this.state, whole, 0);
  }
}
