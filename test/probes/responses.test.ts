import { describe, expect, test } from 'vitest';
import { agentSockets, type Caller, ResponseWatch } from '../../src/probes/process/responses.ts';
import { parseNettop, parseSs, type SocketCounters } from '../../src/probes/process/sockets.ts';

const REQUEST = 52_000;
/** One packet: its second, and the bytes sent and received. */
type Packet = [second: number, sent: number, received: number];
type Connection = Packet[];

const every = (step: number, sent: number, received: number, from = step, to = 600): Packet[] =>
  Array.from({ length: Math.floor((to - from) / step) + 1 }, (_, i) => [from + i * step, sent, received]);
const call = (second: number): Connection => [
  [second, REQUEST, 0],
  [second + 0.5, 0, 5000],
];
const stream = (second: number, to?: number): Connection => [...call(second), ...every(1, 0, 200, second + 1, to)];
/** Each answer leaves just after its ping, so that samples fall between the two. */
const pings = (step: number, size: number, answer: number) => [
  ...every(step, 0, size),
  ...every(step, answer, 0, step + 0.01),
];

function countersAt(second: number, packets: Connection, id: number, isMac: boolean): SocketCounters[] {
  const past = packets.filter(([at]) => at <= second);
  if (past.length === 0) return [];
  const [sends, receipts] = [past.filter(([, sent]) => sent), past.filter(([, , received]) => received)];
  const latest = (some: Packet[]) => Math.max(...some.map(([at]) => at * 1000));
  const bytes = {
    id: String(id),
    sentBytes: sends.reduce((sum, [, sent]) => sum + sent, 0),
    receivedBytes: receipts.reduce((sum, [, , received]) => sum + received, 0),
  };
  return [isMac ? bytes : { ...bytes, sentPackets: sends.length, sentAt: latest(sends), receivedAt: latest(receipts) }];
}

const caller = (id: string, second: number, more?: Partial<Caller>) => ({ id, turnStartedAt: second * 1000, ...more });

/** Samples every 30 s for ten minutes, and gives the second at which each session's response last arrived. */
function watch(
  connections: Connection[],
  { callers = (_second: number): Caller[] => [caller('a', 0)], isMac = false, more = {}, from = 30 } = {},
) {
  const responses = new ResponseWatch();
  const latest: Record<string, number> = {};
  for (let second = from; second <= 600; second += 30) {
    const sockets = connections.flatMap((packets, id) => countersAt(second, packets, id, isMac));
    const marked = sockets.map((socket) => ({ ...socket, ...more }));
    for (const [id, at] of responses.observe(marked, callers(second), second * 1000)) latest[id] = at / 1000;
  }
  return latest;
}

describe.each([
  ['Linux', false],
  ['macOS', true],
])('with the counters of %s', (_, isMac) => {
  // With no time of receipt, it is dated by the sample before, so that a page is never late.
  const lag = isMac ? 30 : 0;

  test.each<[string, Connection]>([
    ['text', stream(0)],
    ['only the comments of an event stream', [...call(0), ...every(15, 0, 19)]],
    ['text over a WebSocket that pings', [...stream(0), ...pings(20, 6, 10)]],
    ['a retry that left no event', stream(300)],
  ])('%s is a response', (_, connection) => {
    expect(watch([connection], { isMac })).toEqual({ a: 600 - lag });
  });

  test('a response that stops is dated by its last data', () => {
    expect(watch([stream(0, 120)], { isMac })).toEqual({ a: 120 - lag });
  });

  test.each<[string, Connection]>([
    ['a silent server', call(0)],
    ['HTTP/2 pings', [...call(0), ...pings(3, 39, 39)]],
    ['WebSocket pings', [...call(0), ...pings(20, 6, 10)]],
    ['retries that each begin and stop', [...call(0), ...call(179.8), ...call(359.8), ...call(539.8)]],
    ["an MCP server's event stream", [[0, 1935, 900], ...every(3, 0, 19)]],
    ['telemetry whose replies fall after a sample', [...every(60, 86_000, 0, 59.9), ...every(60, 0, 350, 60.1)]],
    ['polling on a connection that once carried a call', [...call(0), ...every(20, 500, 0), ...every(20, 0, 4000, 21)]],
  ])('%s: no response', (_, connection) => {
    expect(watch([connection], { isMac })).toEqual({});
  });

  test('two sessions in one process are both credited when each has a response', () => {
    const callers = () => [caller('a', 0), caller('b', 10)];
    expect(watch([stream(0), stream(10)], { isMac, callers })).toEqual({ a: 600 - lag, b: 600 - lag });
  });

  test("a response that outlasts a neighbour's calls is not the neighbour's", () => {
    const callers = (second: number) => [caller('a', 0), caller('b', 0, { calledAt: (second - 5) * 1000 })];
    expect(watch([[...stream(5), ...pings(20, 6, 10)]], { isMac, callers })).toEqual({ a: 600 - lag });
  });

  test('a neighbour that waits on a tool leaves the response to the other session', () => {
    const callers = () => [caller('a', 0), caller('b', 0, { isAtTool: true })];
    expect(watch([[...stream(5), ...pings(20, 6, 10)]], { isMac, callers })).toEqual({ a: 600 - lag });
  });

  test("the end of a neighbour's response is not credited to the session that is left", () => {
    const callers = (second: number) => [caller('a', 0), ...(second < 200 ? [caller('b', 10)] : [])];
    expect(watch([call(0), stream(10, 199)], { isMac, callers }).a).toBeUndefined();
  });
});

test('a response belongs to the session that wrote an event as its request left', () => {
  const callers = () => [caller('a', 0), caller('b', 0, { eventTimes: [10_000, 25_000] })];
  expect(watch([call(0), stream(10)], { callers })).toEqual({ b: 600 });
  expect(watch([call(0), stream(10)], { callers, isMac: true })).toEqual({});
});

test('a request from before the turn is no call of it', () => {
  expect(watch([stream(0)], { callers: () => [caller('a', 20)] })).toEqual({});
});

test('one sample is enough for a response that has long been arriving, as after a restart', () => {
  expect(watch([stream(0)], { from: 600 })).toEqual({ a: 600 });
});

test("a socket that is known only to be the user's counts if its request met an event", () => {
  const more = { isOwnerUnknown: true };
  expect([watch([stream(0)], { more }), watch([stream(10)], { more })]).toEqual([{ a: 600 }, {}]);
});

test("the agent's sockets are those of the topmost process with a large request", () => {
  const socket = (id: string, sentBytes: number) => [{ id, sentBytes, receivedBytes: 0 }];
  const byPid = new Map([socket('wrapper', 700), socket('agent', REQUEST), socket('mcp', REQUEST)].entries());
  expect(agentSockets(byPid, [0, 1, 2])).toMatchObject([{ id: 'agent' }]);
});

test("ss's output is read, with zeros left out and unread bytes not yet received", () => {
  const output = `0      0      127.0.0.1:40722 127.0.0.1:19650 timer:(keepalive,12sec,0) uid:1500 ino:7001 sk:1 cgroup:/ <->
\t cubic wscale:7,7 rto:204 rtt:0.05/0.02 bytes_sent:52100 bytes_acked:52001 bytes_received:900 data_segs_out:3 lastsnd:9000 lastrcv:250 lastack:250
300    0      [::1]:40724 [::1]:443 ino:7002 sk:2 cgroup:/ <->
\t cubic bytes_acked:1 bytes_received:1000
0      0      [::1]:443 [::1]:40726 ino:0 sk:3
\t cubic
`;
  expect(parseSs(output, 10_000)).toEqual([
    { id: '7001', uid: 1500, sentBytes: 52_001, receivedBytes: 900, sentPackets: 3, sentAt: 1000, receivedAt: 9750 },
    { id: '7002', uid: 0, sentBytes: 1, receivedBytes: 700, sentPackets: 0, sentAt: 10_000 },
  ]);
});

test.each([
  ['', '\n'],
  ['time,', '\r\n'],
])("nettop's output is read, with %j before its header", (time, newline) => {
  const rows = [
    '2.1.358.4100,9000,53000,',
    'tcp4 192.0.2.5:50147<->198.51.100.7:443,8000,52000,',
    'tcp6 2001:db8::5.50148<->2001:db8::7.443,1000,1000,',
    'tcp4 127.0.0.1:8080<->*:*,,,',
    'tcp, a name.4200,0,0,',
  ];
  const output = [`${time},bytes_in,bytes_out,`, ...rows.map((row) => `${time && '09:30:00.123456,'}${row}`), ''];
  expect(Object.fromEntries(parseNettop(output.join(newline)))).toEqual({
    4100: [
      { id: 'tcp4 192.0.2.5:50147<->198.51.100.7:443', sentBytes: 52_000, receivedBytes: 8000 },
      { id: 'tcp6 2001:db8::5.50148<->2001:db8::7.443', sentBytes: 1000, receivedBytes: 1000 },
    ],
    4200: [],
  });
});

test('output with no counters is an error, and not an absence of sockets', () => {
  expect(() => parseNettop('usage: nettop\n')).toThrow('no byte counters');
});
