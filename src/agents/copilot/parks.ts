// Work that outlives a turn: background subagents and shells, scheduled prompts, and the wait for a rate limit.
import { parseTime } from '../../events/time.ts';
import { pushBounded } from '../kit/decoding.ts';
import { asCount, asName, asObject, asSeconds } from '../kit/json.ts';
import { secondsToReset } from './rate-limit.ts';
import type { Row } from './state.ts';

/** The note that ends a shell tool's result. A detached command is meant to outlive the session, and matches none. */
const SHELL_RUNS =
  /<command (?:started in background with shellId: ([\w.-]+)|with shellId: ([\w.-]+) (?:is still running|moved to background)[^<]*)>\s*$/;
const SHELL_OVER = /<(?:shellId: ([\w.-]+) completed [^<]*|command with id: ([\w.-]+) (stopped|exited[^<]*))>\s*$/;
const LIMIT = 'rate-limit';
const SCHEDULE = /^schedule-\d+$/;

/** A schedule is a `background` park too, which promises no wake: a tick that runs a slash command may leave no record. */
function park({ id, state, scope, emit }: Row, name: string, seconds?: number, repeatSeconds?: number): void {
  if (!state.parks.some((open) => open.park === name)) pushBounded(state.parks, { park: name, repeatSeconds });
  const awaited = !name.startsWith('shell-') || undefined;
  emit({ type: 'parked', ...scope, id, park: name, kind: 'background', awaited, deadline_seconds: seconds });
}

function unpark({ id, state, scope, emit }: Row, name: string, type: 'woken' | 'park_cancelled'): void {
  if (!state.parks.some((open) => open.park === name)) return;
  state.parks = state.parks.filter((open) => open.park !== name);
  emit({ type, ...scope, id: id && `${id}:${name}`, park: name });
}

export function cancelParks(row: Row): void {
  for (const open of row.state.parks) unpark(row, open.park, 'park_cancelled');
}

export function parkOnSubagent(row: Row): void {
  park(row, `agent-${row.scope.subagent}`);
}

export function endSubagent(row: Row, subagent: string | undefined): void {
  const { state, data } = row;
  state.subagents = state.subagents.filter((thread) => thread.subagent !== subagent);
  unpark(row, `agent-${subagent}`, data.cancelled === true ? 'park_cancelled' : 'woken');
}

export function noteShell(row: Row, note: string): void {
  const runs = SHELL_RUNS.exec(note);
  // A subagent's shell wakes nobody once that subagent has returned.
  if (runs && row.scope.subagent === undefined) park(row, `shell-${runs[1] ?? runs[2]}`);
  const over = SHELL_OVER.exec(note);
  if (over) unpark(row, `shell-${over[1] ?? over[2]}`, over[3] === 'stopped' ? 'park_cancelled' : 'woken');
}

export function noteNotification(row: Row): void {
  const { type, agentId, shellId } = asObject(row.data.kind) ?? {};
  row.thread.injection = 'due';
  if (type === 'agent_idle' || type === 'agent_completed') endSubagent(row, asName(agentId));
  if (type === 'shell_completed') unpark(row, `shell-${asName(shellId)}`, 'woken');
}

export function armSchedule(row: Row): void {
  const { data, scope } = row;
  const interval = asSeconds(data.intervalMs, 1000);
  const due = parseTime(data.nextRunAt ?? data.at);
  const seconds = due === undefined || scope.time === undefined ? interval : asSeconds(due - scope.time, 1000);
  park(row, `schedule-${asCount(data.id)}`, seconds, data.recurring === false ? undefined : interval);
}

export function cancelSchedule(row: Row): void {
  unpark(row, `schedule-${asCount(row.data.id)}`, 'park_cancelled');
}

/** Reads a prompt, which a schedule may have sent. */
export function noteTick(row: Row): void {
  const name = asName(row.data.source) ?? '';
  if (!SCHEDULE.test(name)) return;
  const interval = row.state.parks.find((open) => open.park === name)?.repeatSeconds;
  unpark(row, name, 'woken');
  if (interval !== undefined) park(row, name, interval, interval);
}

/** Reads an error. Copilot CLI does not go on by itself after the reset. */
export function parkOnLimit(row: Row): void {
  const { id, state, scope, emit } = row;
  const deadline_seconds = secondsToReset(row);
  if (deadline_seconds === undefined) return;
  if (!state.parks.some((open) => open.park === LIMIT)) pushBounded(state.parks, { park: LIMIT });
  emit({ type: 'parked', ...scope, id, park: LIMIT, kind: 'quota', deadline_seconds, needs_resume: true });
}

/** The limit has reset, or the person has moved to another model. */
export function endLimit(row: Row): void {
  if (row.scope.subagent === undefined) unpark(row, LIMIT, 'woken');
}
