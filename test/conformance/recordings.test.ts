// Every listed agent against its recordings, one channel at a time. What differs by agent is data beside them.
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { startCollector, testClock } from '../support/collector.ts';
import { append, scratchFolder } from '../support/files.ts';
import { replay } from '../support/replay.ts';
import {
  type Channel,
  type Checkpoint,
  pathsAt,
  pathsOf,
  RECORDED,
  type Scenario,
  unpacked,
  unpackedName,
} from '../support/scenarios.ts';
import { contexts, totals } from './totals.ts';

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;

/** Without an id, the latest. */
const sessionOf = (sessions, id?: string) =>
  sessions
    .toSorted((a, b) => (b.last_event ?? 0) - (a.last_event ?? 0))
    .find((session) => id === undefined || session.id === id);
const stateDifference = ({ differences }: Channel, { why }: Checkpoint) =>
  differences.find(({ checkpoint }) => checkpoint?.test(why));

/** How long after a checkpoint its status must hold. A hang or a kill shows only once the silence has lasted. */
function delaysFor({ state, stall_reason }: Checkpoint, shown: string) {
  if (stall_reason === 'hung') return [11 * MINUTE];
  if (state === 'stalled' && stall_reason !== 'failed') return [HOUR];
  return state === 'working' || shown === 'working' ? [0] : [0, HOUR];
}

async function expectStatus(scenario: Scenario, channel: Channel, checkpoint: Checkpoint) {
  const difference = stateDifference(channel, checkpoint);
  const state = difference?.state ?? checkpoint.state;
  const paths = pathsAt(scenario, channel, checkpoint);
  for (const delay of delaysFor(checkpoint, state)) {
    const { sessions, stats } = await replay(paths, { at: Date.parse(checkpoint.at) + delay });
    const session = sessionOf(sessions, checkpoint.session_id);
    // An agent that has just started may have written nothing yet.
    expect(session?.status ?? (stats.lines === 0 ? 'idle' : 'absent'), `${delay / MINUTE} min later`).toBe(state);
    if (difference) continue;
    if (checkpoint.stall_reason) expect(session.stall_reason).toBe(checkpoint.stall_reason);
    if (checkpoint.parked) expect(session.park).toBeDefined();
  }
}

/** Stops a collector halfway through each log in turn, in the middle of a line, and starts another on its state. */
async function metricsAfterRestarts({ agent, folder, truth }: Scenario, { files, database }: Channel) {
  const home = scratchFolder();
  const logs = scratchFolder();
  const clock = testClock(Date.parse(truth.checkpoints.at(-1).at) + MINUTE);
  const config = { sources: [`${agent}=${logs}`], discover: false, watch_processes: false };
  let collector = await startCollector({ home, clock, config });
  const writes = database?.writesOf(folder) ?? [];
  while (writes.length > 0) {
    database.write(join(logs, database.NAME), writes.splice(0, Math.max(10, writes.length / 2)));
    await collector.catchUp();
    await collector.stop();
    collector = await startCollector({ home, clock, config });
  }
  for (const file of database ? [] : files) {
    const bytes = unpacked(join(folder, file));
    const path = join(logs, unpackedName(file));
    if (path.endsWith('.json')) {
      append(path, bytes);
      continue;
    }
    const lineEnds = [...bytes.toString('latin1').matchAll(/.\n/g)].map(({ index }) => index);
    const cut = lineEnds[Math.floor(lineEnds.length / 2)];
    append(path, bytes.subarray(0, cut));
    await collector.catchUp();
    await collector.stop();
    append(path, bytes.subarray(cut));
    collector = await startCollector({ home, clock, config });
  }
  await collector.catchUp();
  // What waited for a better channel has to outlast the restarts too.
  clock.advance(HOUR);
  return collector.metrics();
}

describe.each(RECORDED.map((each) => [each.agent, each] as const))('%s', (agent, recorded) => {
  const channels = recorded.scenarios.flatMap((scenario) => scenario.channels);

  test('has scenarios that show tokens and status', () => {
    const shown = channels.flatMap(({ shows }) => shows);
    expect(shown, `see test/fixtures/recordings/README.md to add ${agent}`).toEqual(
      expect.arrayContaining(['tokens', 'status']),
    );
    expect(recorded.scenarios.filter(({ truth }) => truth.checkpoints.length === 0)).toEqual([]);
  });

  test('has no channel or difference that applies to nothing', () => {
    expect(new Set(channels.map(({ name }) => name))).toEqual(new Set(Object.keys(recorded.channels)));
    const used = recorded.scenarios.flatMap(({ channels, truth }) =>
      channels.flatMap((channel) => [
        ...channel.differences.filter(({ checkpoint }) => !checkpoint),
        ...truth.checkpoints.map((checkpoint) => stateDifference(channel, checkpoint)),
      ]),
    );
    expect(recorded.differences.filter((difference) => !used.includes(difference))).toEqual([]);
  });

  const cases = recorded.scenarios.flatMap((scenario) =>
    scenario.channels.map((channel) => [scenario.name, channel.name, scenario, channel] as const),
  );

  describe.each(cases)('%s, %s', (_scenario, _channel, scenario, channel) => {
    const { truth } = scenario;

    test('is understood, and gives the true totals', async () => {
      const result = await replay(pathsOf(scenario, channel));
      expect(result.stats).toMatchObject({ badLines: 0, unknownRecords: 0 });
      expect(result.stats.lines).toBeGreaterThan(0);
      const { actual, expected } = totals(truth, channel, result);
      expect(actual).toEqual(expected);
      for (const [id, tokens] of channel.shows.includes('context') ? contexts(truth, channel) : []) {
        expect(sessionOf(result.sessions, id).context_tokens).toBe(tokens);
      }
    });

    if (channel.shows.includes('status')) {
      test.each(truth.checkpoints)('checkpoint %#: $why', (checkpoint) => expectStatus(scenario, channel, checkpoint));
    }

    if (channel.shows.includes('tokens')) {
      test('gives the true totals when it is cut and the collector restarts', async () => {
        const metrics = await metricsAfterRestarts(scenario, channel);
        const { actual, expected } = totals(truth, channel, metrics);
        expect(actual).toEqual(expected);
        // Ids would hide a second reading from the totals above, but not from the count of lines.
        const { stats } = await replay(pathsOf(scenario, channel));
        // A database's row counts each time that it is read in a new state.
        if (!channel.database) expect(metrics.sum('agent_exporter_lines_total')).toBe(stats.lines);
        expect(metrics.sum('agent_exporter_bad_lines_total')).toBe(0);
      });
    }
  });
});
