// The main loop's turns, as a transcript shows them.
import type { Outcome } from '../../events/event.ts';
import type { Emit } from '../kit/agent.ts';
import { type Scope, scopeOf } from '../kit/decoding.ts';
import { asName, asText, type JsonObject } from '../kit/json.ts';
import { modeOf } from './fields.ts';

const MODES_THAT_NEVER_ASK: ReadonlySet<unknown> = new Set(['bypassPermissions', 'dontAsk']);
/** How the CLI words the error of a hook that broke. Any other error is a hook's reason for blocking. */
const BROKEN_HOOK = /non-blocking|^Failed to run|^Exit code \d|JSON validation failed|ENOENT/i;

export interface TurnState {
  inTurn?: boolean;
  /** The `promptId` that opened the turn. */
  prompt?: string | undefined;
  /** What ended the last turn, and when. */
  endedBy?: string | undefined;
  endedAt?: number | undefined;
  /** A timer has fired, so the next hidden prompt is its own. */
  timerFired?: boolean;
  /** When the main loop last showed that the open turn goes on. */
  workedAt?: number | undefined;
  /** Where the open turn ended, if nothing more follows. */
  possibleEnd?: { at: number | undefined; outcome: Outcome } | undefined;
  /** The model has yet to respond to the latest prompt. */
  isUnanswered?: boolean;
  /** A person has refused a call of the latest response, and told the model to wait. */
  isRefused?: boolean;
  /** A Stop hook has sent the model back to work, and it has yet to respond. */
  isStopBlocked?: boolean;
  /** The last turn ended on an error. */
  hasFailed?: boolean;
  /** A task's notice is queued, and should start a turn. */
  isWakeQueued?: boolean;
  /** Whether the permission mode may ask a person. It is taken to until a row names the mode. */
  mayAsk?: boolean;
}
type State = TurnState & Scope;

export function describeSession(row: JsonObject, at: State, emit: Emit): void {
  const facts = { cwd: asName(row.cwd), branch: asName(row.gitBranch), mode: modeOf(row), may_ask: at.mayAsk ?? true };
  emit({ type: 'session_info', ...scopeOf(at), ...facts });
}

/** Prompts carry the mode, and a row of its own is written when it changes. */
export function readPermissionMode(row: JsonObject, state: State, emit: Emit): void {
  if (typeof row.permissionMode !== 'string' || state.subagent !== undefined) return;
  const mayAsk = !MODES_THAT_NEVER_ASK.has(row.permissionMode);
  if (mayAsk === (state.mayAsk ?? true)) return;
  state.mayAsk = mayAsk;
  // Before the first dated row there is no session to tell of. Its description will have the mode.
  if (state.time !== undefined) emit({ type: 'session_info', ...scopeOf(state), may_ask: mayAsk });
}

export function dequeueWake(state: State, emit: Emit): void {
  if (!state.isWakeQueued) return;
  state.isWakeQueued = false;
  emit({ type: 'wake_dequeued', session: state.session, time: state.time });
}

/** The main loop is at work, so the turn did not end where it seemed to. */
export function noteWork(state: State, emit: Emit): void {
  const { session, time, possibleEnd } = state;
  state.workedAt = time;
  dequeueWake(state, emit);
  if (possibleEnd === undefined) return;
  state.possibleEnd = undefined;
  // Rows are not in order of time, and an earlier sign of life would not take the end back.
  emit({ type: 'heartbeat', session, time: time && Math.max(time, possibleEnd.at ?? 0) });
}

export function startTurn(row: JsonObject, state: State, emit: Emit): void {
  const prompt = asName(row.promptId);
  state.timerFired = false;
  state.isUnanswered = true;
  state.isRefused = false;
  state.isStopBlocked = false;
  // One submission can be several rows.
  const isSameTurn = state.inTurn && prompt !== undefined && prompt === state.prompt;
  // A new turn leaves the last one's possible end standing, as its end.
  if (!isSameTurn) state.possibleEnd = undefined;
  noteWork(state, emit);
  if (isSameTurn) return;
  state.inTurn = true;
  state.prompt = prompt;
  describeSession(row, state, emit);
  emit({ type: 'turn_started', session: state.session, time: state.time, id: asName(row.uuid) });
}

/** The main loop is at work with no prompt, as after a Stop hook that blocks. A row written late is no such sign. */
export function continueTurn(cause: string | undefined, state: State, emit: Emit): void {
  if (!state.inTurn && (state.time ?? 0) < (state.endedAt ?? 0)) return;
  state.isRefused = false;
  state.isStopBlocked = false;
  noteWork(state, emit);
  if (state.inTurn) return;
  state.inTurn = true;
  state.prompt = undefined;
  state.timerFired = false;
  // A fork copies responses but not requests, so the id comes from the previous turn's end, which both files have.
  const id = state.endedBy === undefined ? cause : `after:${state.endedBy}`;
  emit({ type: 'turn_started', session: state.session, time: state.time, id });
}

export function endTurn(outcome: Outcome, id: string | undefined, state: State, emit: Emit, time = state.time): void {
  if (!state.inTurn) return;
  state.inTurn = false;
  state.possibleEnd = undefined;
  state.hasFailed = outcome === 'failed';
  state.endedBy = id;
  state.endedAt = time;
  emit({ type: 'turn_ended', session: state.session, time, id, outcome });
}

/** Esc can be written as an API error and then the marker, which corrects the outcome of the turn that has just ended. */
export function interruptTurn(id: string | undefined, state: State, emit: Emit): void {
  if (state.hasFailed) state.inTurn = true;
  endTurn('interrupted', id, state, emit);
}

/** The turn ended with its latest work, unless more follows. The first such sign since that work gives the outcome. */
export function noteTurnMayBeOver(outcome: Outcome, state: State, emit: Emit): void {
  if (!state.inTurn || state.possibleEnd) return;
  const at = state.workedAt ?? state.time;
  state.possibleEnd = { at, outcome };
  emit({ type: 'turn_may_be_over', session: state.session, time: at, outcome });
}

/** For a row that is only written at the prompt, and maybe long after the turn ended with no mark. */
export function endUnmarkedTurn(id: string | undefined, state: State, emit: Emit): void {
  endTurn(state.possibleEnd?.outcome ?? 'interrupted', id, state, emit, state.workedAt);
}

/** The Stop hooks have run. `preventedContinuation` is a hook that stops the agent, and not one that blocks its stop. */
export function readStopSummary(row: JsonObject, state: State, emit: Emit): void {
  const errors: unknown[] = Array.isArray(row.hookErrors) ? row.hookErrors : [];
  const isBlocked = state.isStopBlocked || errors.some((error) => !BROKEN_HOOK.test(asText(error) ?? ''));
  state.isStopBlocked = false;
  if (!isBlocked || row.preventedContinuation === true) {
    endTurn(state.possibleEnd?.outcome ?? 'completed', asName(row.uuid), state, emit);
  } else if (state.inTurn) {
    noteWork(state, emit);
  }
}
