// Following a live server. Its stream cannot be resumed, so what was missed is asked for.
import type { Emit, Feed, FeedReader } from '../kit/agent.ts';
import { asName, asObject, asObjects, type JsonObject } from '../kit/json.ts';
import { events } from './events.ts';
import { outcomeOfError } from './parts.ts';
import { isOpen, type Server, scopeOf, sessionOf, type TrackedSession } from './server.ts';
import {
  createdAt,
  type DecodeContext,
  endTurn,
  markKilled,
  noteMessage,
  notePart,
  noteSession,
  noteStatus,
  requestInput,
  resolveInput,
} from './sessions.ts';

const MAX_MISSED_MESSAGES = 50;

/** What the server says of one project. A list is absent if this server has no route for it. */
interface ProjectState {
  statuses?: JsonObject;
  permission?: JsonObject[];
  question?: JsonObject[];
}

const needsRefresh = (tracked: TrackedSession): boolean =>
  isOpen(tracked) || tracked.isLost === true || !tracked.isKnown;
const listOf = (body: unknown): JsonObject[] | undefined => (Array.isArray(body) ? asObjects(body) : undefined);
const routeOf = ({ id }: TrackedSession): string => `session/${encodeURIComponent(id)}`;

async function fetchProject(get: FeedReader, directory: string | undefined): Promise<ProjectState> {
  return {
    statuses: asObject(await get('session/status', { directory })),
    permission: listOf(await get('permission', { directory })),
    question: listOf(await get('question', { directory })),
  };
}

/** Describes the session and those above it, so that a subagent is never taken for a session. */
async function fetchSession(ctx: DecodeContext, get: FeedReader): Promise<void> {
  const { server, tracked } = ctx;
  if (tracked.isKnown) return;
  const info = asObject(await get(routeOf(tracked), { directory: tracked.directory }));
  tracked.isKnown = true;
  const parent = asName(info?.parentID);
  if (parent !== undefined) await fetchSession({ ...ctx, tracked: sessionOf(server, parent) }, get);
  if (info) noteSession(ctx, info);
}

async function fetchMessages({ tracked }: DecodeContext, get: FeedReader): Promise<JsonObject[]> {
  // What a session did before it was first seen is history, and would read as a burst of work.
  const limit = String(tracked.reply?.created === undefined ? 1 : MAX_MISSED_MESSAGES);
  return asObjects(await get(`${routeOf(tracked)}/message`, { directory: tracked.directory, limit }));
}

/** Reports the calls and tools since the last message seen, and returns the newest reply. */
function noteMissed(ctx: DecodeContext, messages: JsonObject[]): JsonObject | undefined {
  const since = ctx.tracked.reply?.created;
  let newest: JsonObject | undefined;
  for (const message of messages) {
    const info = asObject(message.info);
    if (info?.role !== 'assistant' || (createdAt(info) ?? 0) < (since ?? 0)) continue;
    newest = info;
    noteMessage(ctx, info);
    for (const part of asObjects(message.parts)) notePart(ctx, part);
  }
  return newest;
}

async function reconcile(ctx: DecodeContext, project: ProjectState, get: FeedReader): Promise<void> {
  const { tracked, emit } = ctx;
  const { statuses, permission, question } = project;
  const status = asObject(statuses?.[tracked.id]);
  const isWorking = status !== undefined && status.type !== 'idle';
  const messages = isWorking || tracked.isBusy || tracked.isLost ? await fetchMessages(ctx, get) : [];
  if (isWorking && !tracked.isBusy) {
    const newest = asObject(messages.at(-1)?.info);
    const prompt = asName(newest?.parentID ?? newest?.id);
    if (prompt !== tracked.turn) tracked.prompt = prompt;
  }
  if (isWorking) noteStatus({ ...ctx, isFound: true }, status);
  if (tracked.isBusy || tracked.isLost) {
    // Old text is no sign of life: a reconnection must not hide a hang.
    const emitFacts: Emit = (event) => void (event.type === 'heartbeat' || event.type === 'tool_output' || emit(event));
    const reply = noteMissed({ ...ctx, emit: emitFacts }, messages);
    if (statuses && !isWorking) endMissedTurn(ctx, reply);
  }
  const pending = [...(permission ?? []), ...(question ?? [])].map(({ id }) => id);
  for (const request of tracked.requests) {
    if ((permission || question) && !pending.includes(request)) resolveInput(ctx, request);
  }
  for (const kind of ['permission', 'question'] as const) {
    for (const asked of project[kind] ?? []) if (asked.sessionID === tracked.id) requestInput(ctx, kind, asked);
  }
}

/** The turn ended unseen. A reply that was never completed shows that the server was killed and started again. */
function endMissedTurn(ctx: DecodeContext, reply: JsonObject | undefined): void {
  const { tracked } = ctx;
  if (reply?.error) {
    endTurn(ctx, outcomeOfError(reply.error));
  } else if (reply && asObject(reply.time)?.completed === undefined) {
    if (!tracked.isLost) markKilled(ctx);
    tracked.isLost = undefined;
  } else {
    endTurn(ctx, tracked.outcome ?? 'completed');
  }
}

export const feed: Feed<Server> = {
  channel: events,
  streams: ['global/event', 'event'],
  heartbeatSeconds: 10,
  login: (env) => ({ user: env.OPENCODE_SERVER_USERNAME || 'opencode', password: env.OPENCODE_SERVER_PASSWORD }),
  needsCatchUp: (server) => server.sessions.some((tracked) => !tracked.isKnown),
  openSessions: (server) => server.sessions.filter(isOpen).map((tracked) => scopeOf(server, tracked).session),
  gone(server, emit) {
    for (const tracked of server.sessions.filter(isOpen)) markKilled({ server, tracked, emit });
  },
  async catchUp(server, get, emit, now) {
    server.time = now;
    // Asking about a project makes the server load it, so only its own and those seen at work are asked about.
    const directories = new Set([
      undefined,
      ...server.sessions.filter(needsRefresh).map((tracked) => tracked.directory),
    ]);
    for (const directory of directories) {
      const project = await fetchProject(get, directory);
      const requests = [...(project.permission ?? []), ...(project.question ?? [])];
      const ids = [...Object.keys(project.statuses ?? {}), ...requests.map(({ sessionID }) => sessionID)];
      const named = ids.flatMap((id) => asName(id) ?? []).map((id) => sessionOf(server, id));
      const stale = server.sessions.filter((tracked) => needsRefresh(tracked) && tracked.directory === directory);
      const contexts = [...new Set([...named, ...stale])].map((tracked) => ({ server, tracked, emit }));
      for (const ctx of contexts) await fetchSession(ctx, get);
      // A turn's start withdraws earlier requests, so parents go first.
      contexts.sort((a, b) => Number(a.tracked.parent !== undefined) - Number(b.tracked.parent !== undefined));
      for (const ctx of contexts) await reconcile(ctx, project, get);
    }
  },
};
