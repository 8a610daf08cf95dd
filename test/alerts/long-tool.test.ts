// From events to the alert: the fold's own gauges, minute by minute, go to promtool.
import { expect, test } from 'vitest';
import { SESSION_GAUGES } from '../../src/metrics/session-gauges.ts';
import { fleetSnapshot } from '../../src/metrics/snapshot.ts';
import { call, type Fleet, fleet, HOUR, MINUTE, parked, START, tool } from '../fold/support.ts';
import { generated, promtool } from '../support/stack.ts';
import { type Case, HOST, promtoolFile, series } from './support.ts';

const MINUTES = 80;

function scraped(world: Fleet, eachMinute) {
  const found = new Map();
  for (let minute = 0; minute <= MINUTES; minute++) {
    eachMinute(world, minute * MINUTE);
    const snapshot = fleetSnapshot(world.state, world.at(minute * MINUTE).views(), world.moment.now);
    for (const { name, labels, read } of SESSION_GAUGES) {
      for (const [value, ...values] of read(snapshot).filter(([value]) => value !== undefined)) {
        const key = [name, ...values].join();
        const named = Object.fromEntries(labels.flatMap((label, i) => (values[i] ? [[label, values[i]]] : [])));
        if (!found.has(key)) found.set(key, { name, named, points: [] });
        // promtool's clock starts at zero.
        found.get(key).points[minute] = name.endsWith('_timestamp_seconds') ? value - START : value;
      }
    }
  }
  return [...found.values()].map(({ name, named, points }) => series(name, (minute) => points[minute], named));
}

async function expectToPass(each: Case) {
  const files = { ...generated(), 'case.yml': promtoolFile('AgentNoProgress', each) };
  const { code, output } = await promtool(['test', 'rules', 'case.yml'], { files });
  expect(code, output).toBe(0);
}

const reportsOutput = (world, at) => world.post({ type: 'tool_output', call: 'c', at });
const isSeenPrinting = (world, at) => world.probing({ outputAt: at });
const isSeenComputing = (world) => world.probing({ toolCpu: 1 });

test.each([
  ['printing', 'on its own', reportsOutput, [tool()]],
  ['printing', 'within its own timeout', reportsOutput, [tool({ timeout_seconds: 4 * HOUR })]],
  [
    'printing',
    "before tomorrow's cron job",
    isSeenPrinting,
    [parked({ kind: 'cron', deadline_seconds: 20 * HOUR }), tool()],
  ],
  [
    'computing',
    'beside a background task',
    isSeenComputing,
    [parked({ kind: 'background', deadline_seconds: 4 * HOUR }), tool()],
  ],
])('a tool that keeps %s %s raises AgentNoProgress, and no stall', async (activity, name, eachMinute, events) => {
  await expectToPass({
    name,
    series: scraped(fleet('turn_started', call(), ...events), eachMinute),
    firing: { 30: [], 75: [], 76: ['warning'] },
    says: {
      at: MINUTES,
      labels: { ...HOST, agent: 'native', session: 's', project: 'unknown', mode: 'unknown', severity: 'warning' },
      summary: 'A coding agent is busy but getting nowhere.',
      description: `The native session s in unknown on devbox:9464 is working, but no model call has landed for 1h 20m 0s (the limit is 1h), and its tool is still ${activity}.`,
    },
  });
});

test('a tool that prints while the turn waits on purpose raises nothing', async () => {
  const world = fleet('turn_started', call(), tool(), parked({ kind: 'poll', deadline_seconds: 2 * HOUR }));
  await expectToPass({ name: 'parked', series: scraped(world, reportsOutput), silentUntil: MINUTES });
});
