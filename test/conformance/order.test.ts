// The order in which channels arrive never changes a total. Set FUZZ_ROUNDS for more orders of each scenario.
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { RECORDED, type Scenario } from '../support/scenarios.ts';
import { type Lane, lanesOf, metricsAfter } from './arrivals.ts';
import { totals } from './totals.ts';

const SHUFFLES = Math.ceil(Number(process.env.FUZZ_ROUNDS ?? 40) / 40);
const COUNTED = /^(?:model|parked|agent_(?:turns|stages|compactions|loops|tool))_(?:\w+_)?total$/;

/** Every value that a series may take, where the order does show. */
const EXCEPTIONS: Record<string, Record<string, number[]>> = {
  // A wait's length runs from the moment that it was reported, and each channel has a clock of its own.
  'claude-code/cron': { 'parked_deadline_secs_total claude-code cron': [83.085, 83.011] },
  'claude-code/schedule-wakeup': {
    'parked_deadline_secs_total claude-code wakeup': [1343.774, 1343.783, 1343.79, 1343.799],
  },
  'claude-code/schedule-wakeup-print': { 'parked_deadline_secs_total claude-code wakeup': [86.812, 86.817] },
  // An exit ends what is open. If it overtakes the rollout's last rows, a wait that was woken counts as abandoned.
  'codex/long-command': {
    'parked_spans_woken_total codex poll': [2, 1],
    'parked_spans_abandoned_total codex poll': [0, 1],
  },
  // Likewise, an exit in the middle of a fork's copied history counts the copied turn that is open.
  'claude-code/older-resume-continue-fork': { 'agent_turns_total claude-code completed': [4, 5], turns: [4, 5] },
  // The chat file lacks the last answer. Its hook counts that turn only if it comes before the file.
  'qwen/file-lags': { 'agent_turns_total qwen completed': [1, 2], turns: [1, 2] },
  // The run exits with 0 after its turn failed. If the exit overtakes the server's feed, it gives the turn's outcome.
  'opencode/api-error': { 'agent_turns_total opencode failed': [1, 0], 'agent_turns_total opencode completed': [0, 1] },
};

/** If a session's second run begins before the last output of its first has arrived, the first counts as interrupted. */
const OVERLAPPING_RUNS = ['codex', 'gemini', 'opencode', 'pi'].map((agent) => [
  `${agent}/resume`,
  { [`agent_turns_total ${agent} completed`]: [2, 1], [`agent_turns_total ${agent} interrupted`]: [0, 1] },
]);
Object.assign(EXCEPTIONS, Object.fromEntries(OVERLAPPING_RUNS), {
  // The same, and the first run's exit may also end the turn that the second was killed in.
  'opencode/db-killed': {
    'agent_turns_total opencode completed': [1, 0, 2],
    'agent_turns_total opencode interrupted': [0, 1],
    turns: [1, 2],
  },
});

/** Each lane whole and first, all of them backwards, and then seeded shuffles of the lanes and of their steps. */
function ordersOf(lanes: Lane[]): number[][] {
  const stepsOf = (order: number[]) => order.flatMap((lane) => lanes[lane].steps.map(() => lane));
  const shuffles = (items: number[], numRuns: number) =>
    fc.sample(fc.shuffledSubarray(items, { minLength: items.length }), { seed: 13, numRuns });
  const all = [...lanes.keys()];
  const rotations = all.map((first) => [...all.slice(first), ...all.slice(0, first)]);
  const whole = [...rotations, all.toReversed(), ...shuffles(all, SHUFFLES)].map(stepsOf);
  const orders = [...whole, ...shuffles(stepsOf(all), 2 * SHUFFLES)];
  return [...new Map(orders.map((order) => [order.join(), order])).values()];
}

/** Every series that counts work, with all its labels. Costs are sums of fractions. */
function seriesOf({ samples }): Record<string, number> {
  return Object.fromEntries(
    samples
      .filter(({ name }) => COUNTED.test(name))
      .map(({ name, labels, value }) => [[name, ...Object.values(labels)].join(' '), Number(value.toFixed(8))])
      .filter(([, value]) => value > 0),
  );
}

/** The fullest channel's facts, over the calls that any channel shows. Logs come first, as they hold no placeholders. */
function allChannelsOf({ agent, channels }: Scenario) {
  const logs = channels.filter(({ name }) => name === 'otlp');
  const usage = [...logs, ...channels].flatMap((channel) => channel.usage);
  // Without logs, the calls of Gemini's router show only in a run's total, which has no count of calls and no roles.
  const hidden = agent === 'gemini' && logs.length === 0 && usage.includes('stream') ? ['calls', 'roles'] : [];
  return { ...channels[0], usage, shows: channels[0].shows.filter((fact) => !hidden.includes(fact)) };
}

const CASES = RECORDED.flatMap(({ scenarios }) => scenarios)
  .map((scenario) => [`${scenario.agent}/${scenario.name}`, scenario, lanesOf(scenario)] as const)
  .filter(([, , lanes]) => lanes.length > 1);

describe('whatever the order of its channels', () => {
  test.each(CASES)('%s gives the true totals, under the same labels', async (name, scenario, lanes) => {
    let first: Record<string, number> | undefined;
    for (const order of ordersOf(lanes)) {
      const arrivals = order.map((lane) => lanes[lane].name).join(' ');
      const metrics = await metricsAfter(scenario, lanes, order);
      const { actual, expected } = totals(scenario.truth, allChannelsOf(scenario), metrics);
      expect.soft(actual, arrivals).toEqual(expected);

      // Most exceptions only move a turn from one outcome to another.
      const series = { ...seriesOf(metrics), turns: metrics.sum('agent_turns_total') };
      for (const [key, values] of Object.entries(EXCEPTIONS[name] ?? {})) {
        expect.soft(values, `${key} after ${arrivals}`).toContain(series[key] ?? 0);
        delete series[key];
      }
      first ??= series;
      expect.soft(series, arrivals).toEqual(first);
    }
  });

  test('no exception is for a scenario that is not tried', () => {
    expect(CASES.map(([name]) => name)).toEqual(expect.arrayContaining(Object.keys(EXCEPTIONS)));
  });
});
