// Following a live server. Its stream cannot be resumed, so what was missed is asked for.
import type { Emit, Feed, FeedReader } from '../kit/agent.ts';
import { asName, asObject, asObjects, type JsonObject } from '../kit/json.ts';
import { events } from './events.ts';
import { outcomeOfError } from './parts.ts';
import { isOpen, type Seen, type Server, scopeOf, sessionOf } from './server.ts';
import {
  answer,
  ask,
  createdAt,
  endTurn,
  lose,
  noteMessage,
  notePart,
  noteSession,
  noteStatus,
  type Subject,
} from './sessions.ts';

const MAX_MISSED_MESSAGES = 50;

/** What the server says of one project. A list is absent if this server has no route for it. */
interface Present {
  statuses?: JsonObject;
  permission?: JsonObject[];
  question?: JsonObject[];
}

const isInDoubt = (seen: Seen): boolean => isOpen(seen) || seen.isLost === true || !seen.isKnown;
const listOf = (body: unknown): JsonObject[] | undefined => (Array.isArray(body) ? asObjects(body) : undefined);
const routeOf = ({ id }: Seen): string => `session/${encodeURIComponent(id)}`;

async function readPresent(get: FeedReader, directory: string | undefined): Promise<Present> {
  return {
    statuses: asObject(await get('session/status', { directory })),
    permission: listOf(await get('permission', { directory })),
    question: listOf(await get('question', { directory })),
  };
}

/** Describes the session and those above it, so that a subagent is never taken for a session. */
async function introduce(subject: Subject, get: FeedReader): Promise<void> {
  const { server, seen } = subject;
  if (seen.isKnown) return;
  const info = asObject(await get(routeOf(seen), { directory: seen.directory }));
  seen.isKnown = true;
  const parent = asName(info?.parentID);
  if (parent !== undefined) await introduce({ ...subject, seen: sessionOf(server, parent) }, get);
  if (info) noteSession(subject, info);
}

/** Reports the calls and tools since the last message seen, and returns the newest reply. */
async function readMissed(subject: Subject, get: FeedReader): Promise<JsonObject | undefined> {
  const { seen } = subject;
  const since = seen.reply?.created;
  // What a session did before it was first seen is history, and would read as a burst of work.
  const limit = String(since === undefined ? 1 : MAX_MISSED_MESSAGES);
  let newest: JsonObject | undefined;
  for (const message of asObjects(await get(`${routeOf(seen)}/message`, { directory: seen.directory, limit }))) {
    const info = asObject(message.info);
    if (info?.role !== 'assistant' || (createdAt(info) ?? 0) < (since ?? 0)) continue;
    newest = info;
    noteMessage(subject, info);
    for (const part of asObjects(message.parts)) notePart(subject, part);
  }
  return newest;
}

async function reconcile(subject: Subject, present: Present, get: FeedReader): Promise<void> {
  const { seen, emit } = subject;
  const { statuses, permission, question } = present;
  const status = asObject(statuses?.[seen.id]);
  const isWorking = status !== undefined && status.type !== 'idle';
  if (isWorking) noteStatus(subject, status);
  if (seen.isBusy || seen.isLost) {
    // Old text is no sign of life: a reconnection must not hide a hang.
    const emitFacts: Emit = (event) => void (event.type === 'heartbeat' || event.type === 'tool_output' || emit(event));
    const reply = await readMissed({ ...subject, emit: emitFacts }, get);
    if (statuses && !isWorking) settle(subject, reply);
  }
  const pending = [...(permission ?? []), ...(question ?? [])].map(({ id }) => id);
  for (const request of seen.requests) {
    if ((permission || question) && !pending.includes(request)) answer(subject, request);
  }
  for (const kind of ['permission', 'question'] as const) {
    for (const asked of present[kind] ?? []) if (asked.sessionID === seen.id) ask(subject, kind, asked);
  }
}

/** The turn ended unseen. A reply that was never completed shows that the server was killed and started again. */
function settle(subject: Subject, reply: JsonObject | undefined): void {
  const { seen } = subject;
  if (reply?.error) {
    endTurn(subject, outcomeOfError(reply.error));
  } else if (reply && asObject(reply.time)?.completed === undefined) {
    if (!seen.isLost) lose(subject);
    seen.isLost = undefined;
  } else {
    endTurn(subject, seen.outcome ?? 'completed');
  }
}

export const feed: Feed<Server> = {
  channel: events,
  streams: ['global/event', 'event'],
  heartbeatSeconds: 10,
  login: (env) => ({ user: env.OPENCODE_SERVER_USERNAME || 'opencode', password: env.OPENCODE_SERVER_PASSWORD }),
  hasQuestions: (server) => server.sessions.some((seen) => !seen.isKnown),
  openSessions: (server) => server.sessions.filter(isOpen).map((seen) => scopeOf(server, seen).session),
  gone(server, emit) {
    for (const seen of server.sessions.filter(isOpen)) lose({ server, seen, emit });
  },
  async catchUp(server, get, emit, now) {
    server.time = now;
    // Asking about a project makes the server load it, so only its own and those seen at work are asked about.
    const directories = new Set([undefined, ...server.sessions.filter(isInDoubt).map((seen) => seen.directory)]);
    for (const directory of directories) {
      const present = await readPresent(get, directory);
      const requests = [...(present.permission ?? []), ...(present.question ?? [])];
      const ids = [...Object.keys(present.statuses ?? {}), ...requests.map(({ sessionID }) => sessionID)];
      const named = ids.flatMap((id) => asName(id) ?? []).map((id) => sessionOf(server, id));
      const doubted = server.sessions.filter((seen) => isInDoubt(seen) && seen.directory === directory);
      const subjects = [...new Set([...named, ...doubted])].map((seen) => ({ server, seen, emit }));
      for (const subject of subjects) await introduce(subject, get);
      // A turn's start withdraws earlier requests, so parents go first.
      subjects.sort((a, b) => Number(a.seen.parent !== undefined) - Number(b.seen.parent !== undefined));
      for (const subject of subjects) await reconcile(subject, present, get);
    }
  },
};
