// Hosts that go silent for a good reason: a laptop's lid, and a pusher's clean shutdown.
import { type Case, series, session } from './support.ts';

type Span = (minute: number) => boolean;

const during = (isThere: Span, value) => (minute) => (isThere(minute) ? value : undefined);
const outside =
  (from: number, to = Number.POSITIVE_INFINITY): Span =>
  (minute) =>
    minute < from || minute >= to;
const laptop = (isAwake: Span, flag = (_minute) => 1) => [
  series('up', isAwake),
  series('agent_host_intermittent', (minute) => (isAwake(minute) ? flag(minute) : undefined)),
];
/** Series that stop with no staleness marker, as when a pusher, or Prometheus itself, goes to sleep. */
const unmarked = (all) => all.map((each) => ({ ...each, isUnmarked: true }));
const pusher = (isAwake: Span, flag = 1) =>
  unmarked([
    series('agent_exporter_pushing', during(isAwake, 1)),
    series('agent_host_intermittent', during(isAwake, flag)),
  ]);
const from = (start: number, status: string, isThere: Span) => (minute) =>
  during(isThere, minute < start ? 'working' : status)(minute);
/** A pusher that shuts down at one minute and may be back at another. */
const restarting = (stop: number, start?: number) =>
  unmarked([series('agent_exporter_pushing', (m) => (m === stop ? 0 : during(outside(stop, start), 1)(m)))]);

const DAY = 24 * 60;
const RUN = { repo: 'acme/app', run: '7' };

export const ABSENCE_CASES: Record<string, Case[]> = {
  AgentExporterDown: [
    { name: 'is silent for a laptop that sleeps and wakes', series: laptop(outside(3, 90)), silentUntil: 100 },
    {
      name: 'is silent for a laptop that is away for six weeks',
      series: laptop(outside(200)),
      stepMinutes: 120,
      silentUntil: 42 * DAY,
    },
    {
      name: 'fires for a server beside a sleeping laptop',
      series: [...laptop(outside(3)), series('up', outside(3), { instance: 'server:9464' })],
      firing: { 6: ['critical'] },
    },
    {
      name: 'fires for a host that has stopped being intermittent',
      series: laptop(outside(5), (minute) => Number(minute < 3)),
      firing: { 8: ['critical'], 130: ['critical'] },
    },
  ],
  AgentExporterSilent: [
    { name: 'is silent for a laptop that sleeps and wakes', series: pusher(outside(3, 90)), silentUntil: 100 },
    { name: 'fires for a host that is not intermittent', series: pusher(outside(3), 0), firing: { 7: ['critical'] } },
  ],
  AgentNeedsInput: [
    {
      name: 'is silent for a question that was open when a scraped laptop slept',
      series: [...laptop(outside(6)), ...session('s', { status: from(4, 'needs_input', outside(6)) })],
      silentUntil: 15,
    },
    {
      name: 'is silent for a question that was open when a pushing laptop slept',
      series: [...pusher(outside(6)), ...unmarked(session('s', { status: from(4, 'needs_input', outside(6)) }))],
      silentUntil: 15,
    },
    {
      name: 'counts afresh once the laptop is back',
      series: [...laptop(outside(5, 9)), ...session('s', { status: from(4, 'needs_input', outside(5, 9)) })],
      firing: { 9: [], 14.5: [], 16: ['warning'] },
    },
    {
      name: 'keeps its timer when a laptop misses a scrape',
      series: [...laptop(outside(6, 6.5)), ...session('s', { status: from(4, 'needs_input', outside(6, 6.5)) })],
      firing: { 8.5: [], 9: ['warning'] },
    },
  ],
  AgentStalled: [
    {
      name: 'is silent for what looks stalled in the first moments after a sleep',
      series: [
        ...laptop(outside(3, 12)),
        ...session('s', { status: during(outside(3, 12), 'working') }),
        ...session('woken', { status: (minute) => (minute >= 12 && minute < 14 ? 'stalled' : undefined) }),
      ],
      silentUntil: 19,
    },
    {
      name: 'fires on a laptop that is awake',
      series: [...laptop(() => true), ...session('s', { status: from(3, 'stalled', () => true) })],
      firing: { 3.5: [], 4: ['warning'] },
    },
    {
      name: 'is silent for a session that stalled just before its pusher shut down',
      series: [...restarting(3), ...session('s', { status: from(2.5, 'stalled', outside(3)) })],
      silentUntil: 10,
    },
    {
      name: 'keeps firing while its pusher restarts',
      series: [...restarting(3, 4), ...session('s', { status: during(outside(3, 4), 'stalled') })],
      firing: { 3: ['warning'], 3.5: ['warning'], 4: ['warning'] },
    },
    {
      name: 'ends soon after its pusher has shut down for good',
      series: [...restarting(3), ...session('s', { status: during(outside(3), 'stalled') })],
      firing: { 3: ['warning'], 5: [] },
    },
  ],
  AgentExporterBlind: [
    {
      name: 'is silent for a probe that failed as the laptop went to sleep',
      series: [
        ...laptop(outside(6)),
        series('agent_exporter_probe_success', (minute) => during(outside(6), minute < 4)(minute), { probe: 'github' }),
      ],
      silentUntil: 15,
    },
  ],
  AgentCiAwaitingApproval: [
    {
      name: 'is silent for what a laptop read before it slept',
      series: [
        ...laptop(outside(3, 12)),
        series('agent_ci_run_awaiting_approval', (minute) => (minute >= 12 && minute < 14) || undefined, RUN),
      ],
      silentUntil: 19,
    },
  ],
  AgentFleetWedged: [
    {
      name: "is silent for a sleeping laptop's sessions",
      series: [
        ...laptop(outside(5)),
        ...['a', 'b', 'c'].flatMap((id) =>
          session(id, { status: during(outside(5), 'working'), progress: -12, inTurn: 1 }),
        ),
      ],
      silentUntil: 15,
    },
  ],
};
