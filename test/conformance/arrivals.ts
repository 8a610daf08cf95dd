// Hands a scenario's channels to a running collector, each by the way that it would really come, in a chosen order.
import { existsSync, readFileSync, utimesSync } from 'node:fs';
import { join, parse } from 'node:path';
import { pino } from 'pino';
import { Collector } from '../../src/collector/collector.ts';
import { loadConfig } from '../../src/config/load.ts';
import { foldDue } from '../../src/fold/fold.ts';
import { prometheusText } from '../../src/metrics/text.ts';
import { testClock } from '../support/collector.ts';
import { append, jsonLines, scratchFolder } from '../support/files.ts';
import { parseMetrics } from '../support/metrics.ts';
import { type Channel, type Scenario, unpacked, unpackedName } from '../support/scenarios.ts';

const HOUR = 3_600_000;
const CWD = '/home/dev/shop';
/** Each file is cut into this many parts, unless its lines need their own times. */
const PARTS = 3;

type Step = (collector: Collector, folder: string) => Promise<unknown> | unknown;
/** Steps that keep their order: those of one run, of one sender, or of the agent's files. */
export interface Lane {
  name: string;
  steps: Step[];
}

const linesOf = (path: string) => unpacked(path).toString().replace(/\n$/, '').split('\n');

function cut<Item>(items: Item[]): Item[][] {
  const size = Math.ceil(items.length / PARTS);
  return Array.from({ length: Math.ceil(items.length / size) }, (_, i) => items.slice(i * size, (i + 1) * size));
}

/** A file's lines in parts. Where lines have no times, each part is what the recorder saw arrive at once. */
function partsOf({ folder }: Scenario, file: string): { lines: string[]; at?: number }[] {
  const lines = linesOf(join(folder, file));
  if (file !== 'frames.jsonl') return cut(lines).map((part) => ({ lines: part }));
  const changes = linesOf(join(folder, 'fs-events.jsonl'))
    .map((line) => JSON.parse(line))
    .filter((change) => change.file === file);
  return changes.map(({ at, lines: end }, i) => ({
    lines: lines.slice(changes[i - 1]?.lines ?? 0, end),
    at: Date.parse(at),
  }));
}

function fileSteps(scenario: Scenario, files: string[]): Step[] {
  return files.flatMap((file) =>
    partsOf(scenario, file).map(({ lines, at }): Step => {
      return (collector, folder) => {
        const path = append(join(folder, unpackedName(file)), lines);
        if (at) utimesSync(path, new Date(at), new Date(at));
        return collector.sources.readAllFiles();
      };
    }),
  );
}

/** When each line of a run was printed, and how the run ended if it did. */
function processOf({ folder, truth }: Scenario, file: string, lines: string[]) {
  const timesFile = join(folder, file.replace(/jsonl$/, 'times.txt'));
  if (existsSync(timesFile)) {
    const times = readFileSync(timesFile, 'utf8').trim().split('\n').map(Date.parse);
    const result = lines.map((line) => JSON.parse(line)).findLast(({ type }) => type === 'result');
    const ending = result?.is_error ? 'failed' : 'completed';
    return { times, startedAt: times[0] - 1000, exit: result && { at: times.at(-1) + 100, ending } };
  }
  const { started_at, ended_at, exit_code, signal } = truth.processes.find(({ stdout }) => stdout === file);
  const startedAt = Date.parse(started_at);
  const at = Date.parse(ended_at ?? truth.checkpoints.at(-1).at);
  const times = lines.map((_, i) => Math.round(startedAt + ((at - startedAt) * (i + 1)) / lines.length));
  const ending = signal === 'SIGKILL' ? 'killed' : exit_code === 0 ? 'completed' : 'failed';
  return { times, startedAt, exit: ended_at ? { at, ending } : undefined };
}

function runSteps(scenario: Scenario, file: string): Step[] {
  const lines = linesOf(join(scenario.folder, file));
  const { times, startedAt, exit } = processOf(scenario, file, lines);
  const post =
    (part: string[], report = {}): Step =>
    ({ sources }) =>
      sources.postRun(Buffer.from(jsonLines(part)), { stream: file }, { cwd: CWD, started_at: startedAt, ...report });
  const parts = cut([...lines.keys()]).map((part) =>
    post(
      part.map((i) => lines[i]),
      { printed_at: times[part.at(-1)] },
    ),
  );
  return [post([]), ...parts, ...(exit ? [post([], { exit })] : [])];
}

function lanesOfChannel(scenario: Scenario, { name, files, database }: Channel): Lane[] {
  const { agent: format, folder } = scenario;
  if (database) {
    const steps = cut(database.writesOf(folder)).map((writes): Step => {
      return (collector, logs) => {
        database.write(join(logs, database.NAME), writes);
        return collector.sources.readAllFiles();
      };
    });
    return [{ name, steps }];
  }
  if (/^(?:stream|exec|run)-\d/.test(files[0])) {
    return files.map((file) => ({ name: file, steps: runSteps(scenario, file) }));
  }
  if (name === 'otlp') {
    const requests = files.flatMap((file) => linesOf(join(folder, file))).map((line) => JSON.parse(line));
    const post = (request) => (collector) => collector.sources.postLogs(() => request.payload ?? request);
    return [{ name, steps: requests.map(post) }];
  }
  if (name === 'hooks' || name === 'webhooks' || files[0].startsWith('turn-')) {
    const post = (stream: string, part: string[]) => (collector) =>
      collector.sources.post(Buffer.from(jsonLines(part)), { format, stream });
    return [
      {
        name,
        steps: files.flatMap((file) => cut(linesOf(join(folder, file))).map((part) => post(parse(file).name, part))),
      },
    ];
  }
  return [{ name, steps: fileSteps(scenario, files) }];
}

export const lanesOf = (scenario: Scenario) => scenario.channels.flatMap((each) => lanesOfChannel(scenario, each));

/** Takes the next step of each lane that `order` names, with the clock still. Then lets an hour pass. */
export async function metricsAfter({ agent, truth }: Scenario, lanes: Lane[], order: number[]) {
  const home = scratchFolder();
  const folder = scratchFolder();
  const clock = testClock(Math.max(0, ...truth.checkpoints.map(({ at }) => Date.parse(at))) + HOUR);
  const settings = { sources: [`${agent}=${folder}`], discover: false, watch_processes: false };
  const collector = new Collector(home, {
    config: loadConfig(undefined, settings),
    home,
    env: {},
    log: pino({ enabled: false }),
    clock,
    sleepAfterMs: Number.POSITIVE_INFINITY,
    readHost: async () => undefined,
  });
  await collector.start();
  try {
    const remaining = lanes.map(({ steps }) => [...steps]);
    for (const lane of order) {
      await remaining[lane].shift()(collector, folder);
      // A whole review would also end the parks of a half-read session, since the clock is past their deadlines.
      foldDue(collector.ledger.state, clock());
    }
    clock.advance(HOUR);
    return parseMetrics(prometheusText(collector.snapshot()));
  } finally {
    await collector.stop();
  }
}
