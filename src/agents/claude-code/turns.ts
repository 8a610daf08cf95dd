// The main loop's turns, as a transcript shows them.
import type { Outcome } from '../../events/event.ts';
import type { Emit } from '../kit/agent.ts';
import { type Scope, scopeOf } from '../kit/decoding.ts';
import { asName, type JsonObject } from '../kit/json.ts';
import { modeOf } from './fields.ts';

const INTERRUPT_MARKER = /^\[Request interrupted by user(?: for tool use)?\]$/;
/** Typed input that the CLI answers itself. A skill, which does start a turn, opens with `<command-message>`. */
const LOCAL_INPUT =
  /^(?:<(?:command-name>|local-command-|bash-(?:input|stdout|stderr)>|user-memory-input>)|\/compact(?:\s|$))/;

export interface TurnState {
  inTurn?: boolean;
  /** The `promptId` that opened the turn. */
  prompt?: string | undefined;
  /** What ended the last turn, and when. */
  endedBy?: string | undefined;
  endedAt?: number | undefined;
  /** A timer has fired, so the next hidden prompt is its own. */
  timerFired?: boolean;
}
type State = TurnState & Scope;

export function isInterruptMarker(row: JsonObject, text: string): boolean {
  return row.turnOrigin === undefined && INTERRUPT_MARKER.test(text);
}

/** Whether a user row that is neither a tool result nor an interrupt marker gives the model work. */
export function isPrompt(row: JsonObject, text: string, state: State): boolean {
  if (row.isCompactSummary === true) return false;
  if (row.turnOrigin !== undefined) return true;
  // Versions that write `rowSource` give every prompt a `turnOrigin`. Older ones must be judged by elimination.
  if (row.rowSource !== undefined) return false;
  return row.isMeta === true ? state.timerFired === true : !LOCAL_INPUT.test(text);
}

export function describeSession(row: JsonObject, at: Scope, emit: Emit): void {
  const facts = { cwd: asName(row.cwd), branch: asName(row.gitBranch), mode: modeOf(row) };
  emit({ type: 'session_info', ...scopeOf(at), ...facts });
}

export function startTurn(row: JsonObject, state: State, emit: Emit): void {
  const prompt = asName(row.promptId);
  state.timerFired = false;
  // One submission can be several rows.
  if (state.inTurn && prompt !== undefined && prompt === state.prompt) return;
  state.inTurn = true;
  state.prompt = prompt;
  describeSession(row, state, emit);
  emit({ type: 'turn_started', session: state.session, time: state.time, id: asName(row.uuid) });
}

/** The main loop is at work with no prompt, as after a Stop hook that blocks. A row written late is no such sign. */
export function continueTurn(cause: string | undefined, state: State, emit: Emit): void {
  if (state.inTurn || (state.time ?? 0) < (state.endedAt ?? 0)) return;
  state.inTurn = true;
  state.prompt = undefined;
  state.timerFired = false;
  // A fork copies responses but not requests, so the id comes from the previous turn's end, which both files have.
  const id = state.endedBy === undefined ? cause : `after:${state.endedBy}`;
  emit({ type: 'turn_started', session: state.session, time: state.time, id });
}

export function endTurn(outcome: Outcome, id: string | undefined, state: State, emit: Emit): void {
  if (!state.inTurn) return;
  state.inTurn = false;
  state.endedBy = id;
  state.endedAt = state.time;
  emit({ type: 'turn_ended', session: state.session, time: state.time, id, outcome });
}
