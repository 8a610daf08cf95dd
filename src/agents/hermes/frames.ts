// The gateway's JSON-RPC frames. They carry no times, and one stream holds many sessions.
import type { Channel, Emit } from '../kit/agent.ts';
import { requireName } from '../kit/decoding.ts';
import { asCount, asName, asObject, asObjects, type JsonObject } from '../kit/json.ts';
import { isInputRequest, NOT_NEEDED, READERS, readInputRequest } from './events.ts';
import { type GatewaySession, isInTurn, resolveInput } from './session.ts';

const MAX_SESSIONS = 256;
const MAX_MISSED = 8;
const READINGS: ReadonlySet<unknown> = new Set(['session.info', 'session.title', 'session.usage', 'token.usage']);
const MAY_HAVE_NO_SESSION: ReadonlySet<unknown> = new Set([
  'error',
  'agent.terminal.output',
  'terminal.close',
  'browser.progress',
  'connection.update',
]);
const READY = 'gateway.ready';

interface Gateway {
  epoch?: string;
  /** Ordered by their latest frame, oldest first. */
  sessions: GatewaySession[];
}

function sessionOf({ sessions }: Gateway, id: unknown): GatewaySession {
  const local = requireName(id, 'session_id is not a name');
  const index = sessions.findLastIndex((each) => each.local === local);
  const [known] = index < 0 ? [] : sessions.splice(index, 1);
  if (sessions.length >= MAX_SESSIONS) {
    const idle = sessions.findIndex((each) => !isInTurn(each));
    sessions.splice(Math.max(0, idle), 1);
  }
  const state = known ?? { local, name: local, tools: [], waits: [], meter: {} };
  sessions.push(state);
  return state;
}

/** A client that reconnects is sent frames again, and threads may write theirs out of order. */
function orderOf(seq: number, state: GatewaySession): 'next' | 'late' | 'repeat' {
  const { seq: last = seq - 1, missed = [] } = state;
  if (seq <= last) {
    state.missed = missed.filter((each) => each !== seq);
    return missed.includes(seq) ? 'late' : 'repeat';
  }
  for (let each = Math.max(last + 1, seq - MAX_MISSED); each < seq; each++) missed.push(each);
  state.missed = missed.slice(-MAX_MISSED);
  state.seq = seq;
  return 'next';
}

/** Numbering starts over with the process. */
function readReady({ replay_epoch }: JsonObject, gateway: Gateway): void {
  const epoch = asName(replay_epoch) ?? asCount(replay_epoch)?.toString();
  if (epoch === gateway.epoch) return;
  gateway.epoch = epoch;
  for (const state of gateway.sessions) Object.assign(state, { seq: undefined, missed: undefined });
}

function readEvent(params: JsonObject, gateway: Gateway, emit: Emit): boolean {
  const payload = asObject(params.payload) ?? {};
  if (params.type === READY) readReady(payload, gateway);
  const reader = READERS.get(params.type);
  if (!reader) return params.type === READY || NOT_NEEDED.test(asName(params.type) ?? '');
  const local = params.session_id || payload.session_id;
  if (!local && MAY_HAVE_NO_SESSION.has(params.type)) return true;
  const state = sessionOf(gateway, local);
  const seq = asCount(params.seq);
  const order = seq === undefined ? 'next' : orderOf(seq, state);
  // A reading that a later frame has overtaken is out of date.
  if (order === 'repeat' || (order === 'late' && READINGS.has(params.type))) return true;
  const id = seq === undefined ? undefined : `${gateway.epoch ?? ''}\n${state.local}\n${seq}`;
  reader(payload, { state, emit, id });
  state.isListed = true;
  return true;
}

/** Answers appear only in a capture of both directions. Their content may be a password, and is never read. */
function readAnswer(request: string | undefined, local: unknown, { sessions }: Gateway, emit: Emit): void {
  const state = sessions.findLast((each) =>
    request === undefined ? each.local === local : each.waits.includes(request),
  );
  if (state) resolveInput({ state, emit }, request);
}

export const frames: Channel<Gateway> = {
  name: 'frames',
  recognises({ jsonrpc, method, params }) {
    const { type, session_id } = asObject(params) ?? {};
    if (jsonrpc !== '2.0') return false;
    return method === 'event' ? typeof type === 'string' : isInputRequest(method) && typeof session_id === 'string';
  },
  start: () => ({ sessions: [] }),
  resemblesTurnEdge({ params }) {
    const { usage, status } = asObject(asObject(params)?.payload) ?? {};
    return usage !== undefined && status !== undefined;
  },
  decode(frame, gateway, emit) {
    const { method } = frame;
    const params = asObject(frame.params) ?? {};
    const id = asName(frame.id);
    if (method === 'event') return readEvent(params, gateway, emit);
    if (isInputRequest(method)) {
      const state = sessionOf(gateway, params.session_id);
      state.isListed = true;
      readInputRequest(method, id, params, { state, emit });
    } else if (typeof method === 'string') {
      if (method.endsWith('.respond')) readAnswer(asName(params.request_id), params.session_id, gateway, emit);
    } else if ('result' in frame || 'error' in frame) {
      if (id !== undefined) readAnswer(id, undefined, gateway, emit);
      for (const replayed of asObjects(asObject(frame.result)?.events)) readEvent(replayed, gateway, emit);
    } else return false;
    return true;
  },
};
