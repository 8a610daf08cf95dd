// Tells from samples of an agent's socket counters whether a model's response is arriving, and for which session.
//
// A model call is one large request and then data that keeps coming unasked. Nothing else that an agent does looks so:
// an MCP server's event stream follows a small request, telemetry gets one short reply, and every HTTP/2 or WebSocket
// ping is answered with as many bytes.
import type { SocketCounters, SocketsByPid } from './sockets.ts';

/** A session that has a turn open in the process. */
export interface Caller {
  id: string;
  turnStartedAt: number;
  /** Its latest events. A request leaves as one of them is written. */
  eventTimes?: readonly number[];
  /** The end of its latest model call. */
  calledAt?: number;
  /** The last thing that it did was to start a tool, so it is probably not waiting for the model. */
  isAtTool?: boolean;
}

/** A request, and what has followed it on its connection. */
interface Exchange {
  last: SocketCounters;
  /** The sample that first showed it. */
  seenAt: number;
  /** The sessions whose call it can be. Empty if it is no model call. */
  callers: Set<string>;
  /** The session that wrote an event just as the connection last sent. */
  timedCaller?: string;
  /** The most by which bytes received have been ahead of bytes sent. Pings and their answers cancel out in it. */
  lead: number;
  /** Samples in which the lead grew. */
  rises: number;
  hasPings: boolean;
  /** Data that waited at the sample before is still unread. */
  isUnread?: boolean;
}

/** Most agents' system prompt and tool definitions are more than this even when compressed. A TLS handshake is far less. */
const MIN_REQUEST_BYTES = 8000;
/** A ping or its answer, with the framing of TLS. */
const MAX_PING_BYTES = 100;
/** The pace of pings that is allowed for where packets are not counted. */
const PING_INTERVAL_MS = 10_000;
/** Between an event's time and its request's. */
const REQUEST_SLACK_MS = 2000;
/** Data that comes this long after the last send is no reply to a ping or to telemetry. */
const SLOWEST_REPLY_MS = 15_000;

/** How often to sample, and how long a session must have been silent first. */
export function sampleInterval(hangTimeoutMs: number): number {
  return Math.max(1000, hangTimeoutMs / 20);
}

/**
 * The sockets of the first of `pids` that has made a large request. With a process tree given from the top, that passes
 * over the agent's wrappers and stops short of its MCP servers and tools.
 */
export function agentSockets(
  byPid: SocketsByPid,
  pids: readonly number[],
  minRequestBytes = MIN_REQUEST_BYTES,
): SocketCounters[] {
  const lists = pids.map((pid) => byPid.get(pid) ?? []);
  return lists.find((sockets) => sockets.some((socket) => socket.sentBytes >= minRequestBytes)) ?? [];
}

const leadOf = (socket: SocketCounters): number => socket.receivedBytes - socket.sentBytes;

const hasUnread = ({ sentAt, receivedAt }: SocketCounters): boolean => sentAt !== undefined && receivedAt === undefined;

function nearestCaller(callers: readonly Caller[], sentAt: number): string | undefined {
  const gaps = callers.flatMap(({ id, turnStartedAt, eventTimes = [] }) =>
    [turnStartedAt, ...eventTimes].map((time) => ({ id, ms: Math.abs(sentAt - time) })),
  );
  return gaps.filter(({ ms }) => ms <= REQUEST_SLACK_MS).sort((a, b) => a.ms - b.ms)[0]?.id;
}

function newExchange(socket: SocketCounters, isLarge: boolean, callers: readonly Caller[], now: number): Exchange {
  const { sentAt, receivedAt } = socket;
  const possible = callers.filter((caller) => isLarge && (sentAt ?? now) >= caller.turnStartedAt - REQUEST_SLACK_MS);
  const likely = possible.filter((caller) => !caller.isAtTool);
  const isLongUnderWay = sentAt !== undefined && receivedAt !== undefined && receivedAt - sentAt >= SLOWEST_REPLY_MS;
  return {
    last: socket,
    seenAt: now,
    callers: new Set((likely.length > 0 ? likely : possible).map(({ id }) => id)),
    timedCaller: sentAt === undefined ? undefined : nearestCaller(possible, sentAt),
    lead: leadOf(socket),
    rises: isLongUnderWay ? 2 : 0,
    hasPings: false,
  };
}

function possibleCallers({ last, callers, timedCaller, hasPings }: Exchange): string[] {
  // With pings, the last send may have been an answer to one, which met some session's event by chance.
  if (timedCaller !== undefined && (!hasPings || callers.has(timedCaller))) return [timedCaller];
  return last.isOwnerUnknown ? [] : [...callers];
}

/** Follows the connections of one agent process and its helpers. It reads no clock and does no I/O. */
export class ResponseWatch {
  private exchanges = new Map<string, Exchange>();
  private sampledAt?: number;

  constructor(private readonly minRequestBytes = MIN_REQUEST_BYTES) {}

  /** Returns when response data last arrived, for each caller of which this sample shows that. */
  observe(sockets: readonly SocketCounters[], callers: readonly Caller[], now: number): Map<string, number> {
    const previousAt = this.sampledAt ?? now;
    const steps = sockets.map((socket) => this.follow(socket, callers, now));
    this.exchanges = new Map(steps.map(({ exchange }) => [exchange.last.id, exchange]));
    this.sampledAt = now;

    // One rise may be a single reply that the previous sample just missed.
    const responses = steps
      .filter(({ exchange, hasRisen }) => hasRisen && exchange.rises >= 2)
      .map(({ exchange }) => ({ ids: possibleCallers(exchange), at: exchange.last.receivedAt ?? previousAt }));
    const arrivals = new Map<string, number>();
    for (const { ids, at } of responses) {
      // Where it could be either of two sessions' responses, it counts only if there is one for each.
      const alike = responses.filter((other) => other.ids.join() === ids.join());
      if (alike.length >= ids.length) for (const id of ids) arrivals.set(id, Math.max(at, arrivals.get(id) ?? 0));
    }
    this.ruleOut(callers);
    return arrivals;
  }

  /** Whether the process has left a response to this caller unread, which only a frozen one does. */
  isUnread(caller: string): boolean {
    return [...this.exchanges.values()].some((each) => each.isUnread && possibleCallers(each).includes(caller));
  }

  private follow(
    socket: SocketCounters,
    callers: readonly Caller[],
    now: number,
  ): { exchange: Exchange; hasRisen: boolean } {
    const exchange = this.exchanges.get(socket.id);
    const sentBytes = socket.sentBytes - (exchange?.last.sentBytes ?? 0);
    const packets =
      socket.sentPackets === undefined
        ? 1 + (now - (this.sampledAt ?? now)) / PING_INTERVAL_MS
        : // A packet's bytes are counted only once acknowledged, which may be a sample later.
          1 + socket.sentPackets - (exchange?.last.sentPackets ?? 0);
    if (!exchange || sentBytes < 0 || sentBytes > packets * MAX_PING_BYTES) {
      return { exchange: newExchange(socket, sentBytes >= this.minRequestBytes, callers, now), hasRisen: true };
    }
    exchange.isUnread = hasUnread(exchange.last) && socket.receivedBytes === exchange.last.receivedBytes;
    exchange.last = socket;
    exchange.hasPings ||= sentBytes > 0;
    // A sample can fall between a ping and its answer.
    const hasRisen = leadOf(socket) > exchange.lead + (exchange.hasPings ? MAX_PING_BYTES : 0);
    if (hasRisen) {
      exchange.lead = leadOf(socket);
      exchange.rises++;
    }
    return { exchange, hasRisen };
  }

  /** A response that goes on after a session's call or turn has ended is a neighbour's, if there is a neighbour. */
  private ruleOut(callers: readonly Caller[]): void {
    for (const exchange of this.exchanges.values()) {
      for (const id of exchange.callers) {
        const caller = callers.find((each) => each.id === id);
        const hasMovedOn = !caller || Math.max(caller.turnStartedAt, caller.calledAt ?? 0) > exchange.seenAt;
        if (hasMovedOn && exchange.callers.size > 1) exchange.callers.delete(id);
      }
    }
  }
}
