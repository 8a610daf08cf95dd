// The server's event stream, live or saved: `/event`, or `/global/event`, which wraps each event with its directory.

import { parseTime } from '../../events/time.ts';
import type { Channel } from '../kit/agent.ts';
import { objectAt } from '../kit/decoding.ts';
import { asName, asObject, asText, type JsonObject } from '../kit/json.ts';
import { required } from './parts.ts';
import { type Server, scopeOf, sessionOf, timeOf } from './server.ts';
import {
  type DecodeContext,
  endTurn,
  noteCompaction,
  noteError,
  noteMessage,
  notePart,
  noteSession,
  noteStatus,
  requestInput,
  resolveInput,
} from './sessions.ts';

const OWN_TYPES = /^(?:server|session|message|permission|question)\.[a-z.]+$/;
const NOT_NEEDED =
  /^(?:sync$|session\.(?:diff$|next\.)|message\.(?:part\.)?removed$|(?:server|global|plugin|catalog|integration|reference|file|todo|lsp|mcp|pty|tui|vcs|project|installation|ide|command|worktree|workspace)\.)/;

type Handler = (ctx: DecodeContext, properties: JsonObject) => unknown;

const describe: Handler = (ctx, properties) => noteSession(ctx, objectAt(properties, 'info'));
const reply: Handler = (ctx, { requestID }) => resolveInput(ctx, required(requestID, 'requestID'));

/** One that returns false has not understood. */
const HANDLERS = new Map<string, Handler>([
  ['session.created', describe],
  ['session.updated', describe],
  ['session.deleted', (ctx) => endTurn(ctx, 'interrupted')],
  ['session.status', (ctx, { status }) => noteStatus(ctx, asObject(status))],
  ['session.idle', (ctx) => noteStatus(ctx, { type: 'idle' })],
  ['session.error', (ctx, { error }) => noteError(ctx, error)],
  ['session.compacted', noteCompaction],
  ['message.updated', (ctx, properties) => noteMessage(ctx, objectAt(properties, 'info'))],
  ['message.part.updated', (ctx, properties) => notePart(ctx, objectAt(properties, 'part'))],
  ['message.part.delta', ({ server, tracked, emit }) => emit({ type: 'heartbeat', ...scopeOf(server, tracked) })],
  ['permission.asked', (ctx, properties) => requestInput(ctx, 'permission', properties)],
  ['question.asked', (ctx, properties) => requestInput(ctx, 'question', properties)],
  ['permission.replied', reply],
  ['question.replied', reply],
  ['question.rejected', reply],
]);

export const events: Channel<Server> = {
  name: 'events',
  recognises(record) {
    const event = asObject(record.payload) ?? record;
    return OWN_TYPES.test(asText(event.type) ?? '') && asObject(event.properties) !== undefined;
  },
  start: () => ({ sessions: [] }),
  resemblesTurnEdge(record, { sessions }) {
    const { sessionID, status } = asObject((asObject(record.payload) ?? record).properties) ?? {};
    const type = asObject(status)?.type;
    const tracked = sessions.findLast(({ id }) => id === sessionID);
    return tracked !== undefined && type !== undefined && (type === 'idle' || !tracked.isBusy);
  },
  decode(record, server, emit) {
    const event = asObject(record.payload) ?? record;
    const type = asText(event.type) ?? '';
    const handle = HANDLERS.get(type);
    if (handle === undefined) return NOT_NEEDED.test(type);
    const properties = objectAt(event, 'properties');
    const info = asObject(properties.info);
    const named = properties.sessionID ?? (info ?? asObject(properties.part))?.sessionID ?? info?.id;
    // The server also reports errors of its own, such as a plugin's.
    if (named === undefined && type === 'session.error') return true;
    const tracked = sessionOf(server, required(named, 'sessionID'));
    tracked.directory ??= asName(record.directory);

    const stated = parseTime(properties.time);
    const times = asObject(info?.time);
    const near = stated ?? parseTime(times?.updated ?? times?.created);
    server.time = stated ?? timeOf(event.id, near) ?? timeOf(event.id, server.time);
    return handle({ server, tracked, emit, id: asName(event.id) }, properties) !== false;
  },
};
