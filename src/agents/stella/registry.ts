// `sessions/<id>.json`: a session's process, workspace and status. A crash leaves it as it was, so the pid decides.
import type { Outcome } from '../../events/event.ts';
import { parseTime } from '../../events/time.ts';
import { BadRecord, type Channel, type Emit } from '../kit/agent.ts';
import { requireName, type Scope } from '../kit/decoding.ts';
import { asCount, asName, asObject } from '../kit/json.ts';

const REQUEST = 'registry';
/** A person who archives a session has seen how it went. */
const ENDINGS = new Map<unknown, Outcome>([
  ['complete', 'completed'],
  ['cancelled', 'interrupted'],
  ['stopped', 'interrupted'],
  ['error', 'failed'],
  ['archived', 'completed'],
]);

interface State {
  entry?: { session: string; pid: number };
  /** A change of title rewrites the file too. */
  status?: 'running' | 'needs_input' | 'paused' | Outcome;
  since?: number;
}

function statusOf(status: unknown): State['status'] {
  return status === 'needs_input' || status === 'paused' ? status : (ENDINGS.get(status) ?? 'running');
}

function noteStatus(state: State, status: State['status'], { session, time }: Scope, emit: Emit): void {
  if (state.status === 'needs_input' || state.status === 'paused') {
    // `in_progress` also means "between turns". Backdated to the wait's start, this ends the wait and starts no turn.
    emit({ type: 'activity', session, time: state.since, state: 'busy' });
    emit({ type: 'input_resolved', session, time, request: REQUEST });
  }
  if (status === 'needs_input') {
    emit({ type: 'activity', session, time, state: 'question' });
    emit({ type: 'input_requested', session, time, request: REQUEST });
  } else if (status === 'paused') {
    emit({ type: 'activity', session, time, state: 'idle' });
  } else if (status === 'running') {
    emit({ type: 'heartbeat', session, time });
  } else {
    emit({ type: 'session_ended', session, time, outcome: status });
  }
  state.status = status;
  state.since = time;
}

const isLive = (status: State['status']): boolean =>
  status === 'running' || status === 'needs_input' || status === 'paused';

export const registry: Channel<State> = {
  name: 'registry',
  document: /(?:^|\/)ses-[^/]+\.json$/,
  recognises: (row) => typeof row.id === 'string' && 'pid' in row && 'started_at_ms' in row,
  start: () => ({}),
  decode(row, state, emit) {
    const session = requireName(row.id, 'id is not a name');
    const pid = asCount(row.pid);
    if (!pid) throw new BadRecord('pid is not a positive whole number');
    const startedAt = parseTime(row.started_at_ms);
    const updatedAt = parseTime(row.updated_at_ms) ?? startedAt;
    const status = statusOf(row.status);

    const isNewProcess = state.entry?.pid !== pid || state.entry.session !== session;
    if (isNewProcess || (isLive(status) && !isLive(state.status))) {
      // The id ends in the first process's pid. One that resumed the session started later than the session did.
      const isFirstProcess = state.entry === undefined && session.endsWith(`-${pid}`);
      const time = isFirstProcess ? startedAt : updatedAt;
      const mode = asObject(row.supervisor) ? 'headless' : undefined;
      emit({ type: 'session_started', session, time, pid, cwd: asName(row.workspace), mode });
      state.entry = { session, pid };
      state.status = undefined;
    }
    if (status !== state.status) noteStatus(state, status, { session, time: updatedAt }, emit);
    return true;
  },
  removed(state, emit) {
    if (state.entry && isLive(state.status)) emit({ type: 'session_ended', ...state.entry });
    state.entry = undefined;
  },
};
