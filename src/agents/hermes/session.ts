// One of a gateway's sessions: its name, its turn and what it waits for.
import type { Outcome } from '../../events/event.ts';
import type { Emit } from '../kit/agent.ts';
import { asName, type JsonObject } from '../kit/json.ts';
import type { ContextGauge, Totals } from './usage.ts';

export interface GatewaySession {
  /** The gateway's own short id. */
  local: string;
  /** The durable id, which webhooks use too. */
  stored?: string;
  /** What its events are reported under. */
  name: string;
  isListed?: boolean;
  hasWorked?: boolean;
  /** `joined` is a turn whose start was missed. */
  turn?: 'open' | 'joined' | 'ended';
  seq?: number;
  /** Numbers that were passed over, and may yet come. */
  missed?: number[];
  cwd?: string;
  branch?: string;
  model?: string;
  tools: string[];
  /** The latest call of a tool that runs a process, or waits for one. */
  processCall?: string;
  waits: string[];
  totals?: Totals;
  meter: ContextGauge;
}

export interface DecodeContext {
  state: GatewaySession;
  emit: Emit;
  /** Names this frame, where the gateway numbers them. */
  id?: string;
}

export const isInTurn = ({ turn }: GatewaySession): boolean => turn === 'open' || turn === 'joined';

export function describe({ state, emit }: DecodeContext): void {
  const { name, cwd, branch, model } = state;
  emit({ type: 'session_info', session: name, cwd, branch, model });
}

/** Compression can replace the durable id. A turn stays under the id that it began with, as it does in webhooks. */
function takeStoredName(ctx: DecodeContext): void {
  const { state, emit } = ctx;
  const { name, local, stored, meter } = state;
  if (stored === undefined || stored === name) return;
  if (name !== local) emit({ type: 'session_ended', session: name, outcome: 'completed' });
  else if (state.isListed) emit({ type: 'session_withdrawn', session: name });
  state.name = stored;
  describe(ctx);
  if (meter.shown || meter.window) emit({ type: 'context', session: stored, used: meter.shown, window: meter.window });
}

export function readFacts(info: JsonObject, ctx: DecodeContext): void {
  const { state, emit } = ctx;
  state.stored = asName(info.stored_session_id) ?? state.stored;
  state.cwd = asName(info.cwd) ?? state.cwd;
  state.branch = asName(info.branch) ?? state.branch;
  const before = state.name;
  if (!state.hasWorked) takeStoredName(ctx);
  if (state.name === before) describe(ctx);
  else if (state.turn === 'open') emit({ type: 'turn_started', session: state.name, id: ctx.id });
  else state.turn = undefined;
}

export function openTurn(ctx: DecodeContext): void {
  const { state, emit, id } = ctx;
  if (state.turn === 'open') return;
  takeStoredName(ctx);
  state.turn = 'open';
  emit({ type: 'turn_started', session: state.name, id });
}

export function closeTurn({ state, emit, id }: DecodeContext, outcome: Outcome | undefined): void {
  if (state.turn === 'ended') return;
  Object.assign(state, { turn: 'ended', hasWorked: true, tools: [], waits: [] });
  emit({ type: 'turn_ended', session: state.name, id, outcome });
}

/** Work with no start on record shows as busy, which is no hang in a session that has never shown a whole turn. */
export function joinTurn({ state, emit }: DecodeContext): void {
  if (state.turn !== undefined) return;
  state.turn = 'joined';
  emit({ type: 'activity', session: state.name, state: 'busy' });
}

export function heartbeat({ state, emit }: DecodeContext): void {
  if (isInTurn(state)) emit({ type: 'heartbeat', session: state.name });
}

/** Ends one wait, or all of them. */
export function resolveInput({ state, emit }: DecodeContext, request?: string): void {
  const left = state.waits.filter((open) => request !== undefined && open !== request);
  if (left.length === state.waits.length) return;
  state.waits = left;
  emit({ type: 'input_resolved', session: state.name, request });
}
