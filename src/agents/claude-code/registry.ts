// `sessions/<pid>.json`: one live process. On disk, nothing else tells a permission prompt from a hang.
import type { EventOf } from '../../events/event.ts';
import { parseTime } from '../../events/time.ts';
import { BadRecord, type Channel, type Emit } from '../kit/agent.ts';
import { requireName } from '../kit/decoding.ts';
import { asCount, asName, type JsonObject } from '../kit/json.ts';
import { modeOf } from './fields.ts';

type Activity = EventOf<'activity'>['state'];

const PID_NAMESPACE = /pid:\[\d+\]/;
/** Off Linux, `procStart` is a date. */
const CLOCK_TICKS = /^\d+$/;

interface State {
  entry?: { session: string; pid: number; startedAt: number | undefined } | undefined;
  /** The last activity reported. A change of title rewrites the file too. */
  activity?: Activity | undefined;
  activitySince?: number | undefined;
}

function activityOf({ status, waitingFor }: JsonObject): Activity | undefined {
  if (status === 'busy') return 'busy';
  // `shell` is a finished turn with background work, which the transcript reports as a park.
  if (status === 'idle' || status === 'shell') return 'idle';
  if (status !== 'waiting') return undefined;
  if (waitingFor === 'input needed' || waitingFor === 'approve AskUserQuestion') return 'question';
  return waitingFor === 'dialog open' ? 'dialog' : 'permission';
}

function endSession(state: State, time: number | undefined, emit: Emit): void {
  if (state.entry) emit({ type: 'session_ended', session: state.entry.session, time, pid: state.entry.pid });
  state.entry = undefined;
}

export const registry: Channel<State> = {
  name: 'registry',
  document: /(?:^|\/)sessions\/\d+\.json$/,
  recognises: (row) => typeof row.pid === 'number' && typeof row.sessionId === 'string' && 'startedAt' in row,
  start: () => ({}),
  decode(row, state, emit) {
    const session = requireName(row.sessionId, 'sessionId is not a name');
    const pid = asCount(row.pid);
    if (!pid) throw new BadRecord('pid is not a positive whole number');
    const startedAt = parseTime(row.startedAt);
    const updatedAt = parseTime(row.updatedAt);

    const isSameProcess = state.entry?.pid === pid && state.entry.startedAt === startedAt;
    if (!isSameProcess || state.entry?.session !== session) {
      // `/clear` and `/resume` swap the session in place, long after the process started.
      const time = isSameProcess ? (updatedAt ?? startedAt) : startedAt;
      if (state.entry?.session !== session) endSession(state, time, emit);
      state.entry = { session, pid, startedAt };
      state.activity = undefined;
      emit({
        type: 'session_started',
        session,
        time,
        pid,
        pid_start: CLOCK_TICKS.exec(asName(row.procStart) ?? '')?.[0],
        pid_namespace: PID_NAMESPACE.exec(asName(row.pidDomain) ?? '')?.[0],
        cwd: asName(row.cwd),
        mode: modeOf(row),
      });
    }

    const activity = activityOf(row);
    const since = parseTime(row.statusUpdatedAt) ?? updatedAt ?? startedAt;
    if (activity === undefined || (activity === state.activity && since === state.activitySince)) return true;
    state.activity = activity;
    state.activitySince = since;
    emit({ type: 'activity', session, time: since, state: activity });
    return true;
  },
  removed: (state, emit) => endSession(state, undefined, emit),
};
