// What scrapers see of a series that is new to them: 0 first, then its value, and never a fall.
import { Agent, get } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { describe, expect, onTestFinished, test } from 'vitest';
import { Table } from '../../src/fold/table.ts';
import { NewSeries, type SavedScraper, type Scraper } from '../../src/metrics/new-series.ts';
import { startCollector, testClock } from '../support/collector.ts';
import { append, scratchFolder } from '../support/files.ts';
import { parseMetrics } from '../support/metrics.ts';
import { startPrometheus } from '../support/stack.ts';
import { until } from '../support/until.ts';

const DAY = 86_400_000;
const work = (project: string) => [
  { type: 'session_started', session: project, project },
  { type: 'model_call', session: project, cost_usd: 5 },
];

function pool() {
  const agent = new Agent({ keepAlive: true, maxSockets: 1 });
  onTestFinished(() => agent.destroy());
  return agent;
}

/** The cost of the project `new`. With no agent, each scrape has a connection of its own. */
function scrape({ url }: { url: string }, agent: Agent | false = false): Promise<number | undefined> {
  const headers = { 'X-Prometheus-Scrape-Timeout-Seconds': '10' };
  return new Promise((resolve, reject) => {
    get(`${url}/metrics`, { agent, headers }, async (answer) => {
      resolve(parseMetrics(await text(answer)).value('model_cost_usd_total', { project: 'new' }));
    }).on('error', reject);
  });
}

async function inTurn(collector: { url: string }, ...agents: (Agent | false)[]) {
  const values = [];
  for (const agent of agents) values.push(await scrape(collector, agent));
  return values;
}

describe('over HTTP', () => {
  test('a series born while the collector was down starts at 0, and only once', async () => {
    const home = scratchFolder();
    const log = append(join(home, 'events.jsonl'), work('known'));
    const options = { home, config: { sources: [`native=${log}`] } };
    const first = await startCollector(options);
    await scrape(first);
    await first.stop();
    append(log, work('new'));
    const second = await startCollector(options);
    expect(await inTurn(second, false, false)).toEqual([0, 5]);
    await second.stop();
    expect(await scrape(await startCollector(options))).toBe(5);
  });

  test('so does one born while the scraper was away for a week', async () => {
    const clock = testClock();
    const collector = await startCollector({ clock });
    await scrape(collector);
    await collector.post(work('new'));
    clock.advance(7 * DAY);
    await collector.metrics();
    expect(await inTurn(collector, false, false)).toEqual([0, 5]);
  });

  test('two scrapers at one address each see 0, also if one comes twice before the other', async () => {
    const collector = await startCollector();
    const [a, b] = [pool(), pool()];
    await inTurn(collector, a, b);
    await collector.post(work('new'));
    expect(await inTurn(collector, a, a, b, a, b)).toEqual([0, 0, 0, 5, 5]);
  });

  test('and when both connect again after a restart', async () => {
    const first = await startCollector();
    const [a, b] = [pool(), pool()];
    await inTurn(first, a, b);
    await first.post(work('new'));
    await first.stop();
    expect(await inTurn(await startCollector({ home: first.home }), a, b, a, b)).toEqual([0, 0, 5, 5]);
  });

  test('a connection that is left open holds nobody at 0', async () => {
    const collector = await startCollector();
    const [a, b] = [pool(), pool()];
    await inTurn(collector, a, b);
    await collector.post(work('new'));
    expect(await inTurn(collector, a, a, a, a, a, a, b)).toEqual([0, 0, 0, 0, 0, 5, 5]);
  });

  // https://github.com/prometheus/prometheus/issues/1853
  test('increase() is right in two real replicas, for series born while the collector runs and while it is down', async () => {
    const home = scratchFolder();
    const log = append(join(home, 'events.jsonl'), work('history'));
    const sources = [`native=${log}`];
    const first = await startCollector({ home, config: { sources } });
    const replicas = await Promise.all([1, 2].map(() => startPrometheus({ targets: [first.url] })));
    for (const replica of replicas) onTestFinished(replica.stop);
    const expectInBoth = (expression: string, wanted: object) =>
      until(async () => {
        for (const replica of replicas) {
          const rows = await replica.query(`sum by (project) (${expression})`);
          expect(Object.fromEntries(rows.map(({ labels, value }) => [labels.project, value]))).toEqual(wanted);
        }
      });
    await expectInBoth('count_over_time(model_cost_usd_total[5m]) > bool 3', { history: 1 });

    await first.post(work('live'));
    await expectInBoth('model_cost_usd_total', { history: 5, live: 5 });
    await first.stop();
    append(log, work('down'));
    await startCollector({ home, config: { sources, listen: new URL(first.url).host } });

    await expectInBoth('round(increase(model_cost_usd_total[5m]) / 5)', { history: 0, live: 1, down: 1 });
    await expectInBoth('resets(model_cost_usd_total[5m])', { history: 0, live: 0, down: 0 });
  }, 120_000);
});

/** The counters and the checkpoint of a collector that is ready. */
class Counters {
  readonly series = new Map<string, number>([['old', 1]]);
  isWritable = true;
  private disk: [string, SavedScraper][];
  private table: Table<SavedScraper>;
  private shown: NewSeries;

  constructor(disk: [string, SavedScraper][] = []) {
    this.disk = disk;
    this.crash();
  }

  crash() {
    this.table = new Table();
    for (const [key, row] of structuredClone(this.disk)) this.table.set(key, row);
    this.table.changed.clear();
    this.shown = new NewSeries(this.series, this.table);
  }

  read(scraper: Scraper, now = 0, key = 'new') {
    if (this.isWritable) {
      this.disk = structuredClone([...this.table]);
      this.table.changed.clear();
    }
    return new Map(this.shown.totalsFor(scraper, now)).get(key);
  }
}

const from = (name: string) => ({ name, timeoutMs: 10_000, connection: { isDedicated: false } });

describe('behind a proxy, or with a new connection for each scrape', () => {
  // Each scraper's interval and offset, in seconds.
  test.each([
    ['15+0'],
    ['60+0'],
    ['15+0 15+0.01'],
    ['15+0 15+7.5'],
    ['15+0 15+12'],
    ['60+0 60+20'],
    ['15+0 60+4'],
    ['15+0 15+3 30+11'],
  ])('%s: each sees 0 and then the value within two intervals, whenever the series is born', (plan) => {
    const scrapers = plan.split(' ').map((each) => each.split('+').map((seconds) => Number(seconds) * 1000));
    const longest = Math.max(...scrapers.map(([interval]) => interval));
    const visits = scrapers
      .flatMap(([interval, offset], who) =>
        Array.from({ length: 600_000 / interval }, (_, i) => ({ who, at: offset + i * interval + ((i * 37) % 90) })),
      )
      .sort((a, b) => a.at - b.at);
    for (const { at: bornAt } of visits.filter(({ at }) => at >= 240_000 && at < 300_000)) {
      const counters = new Counters();
      const seen = scrapers.map(() => []);
      for (const { who, at } of visits) {
        if (at >= bornAt) counters.series.set('new', 5);
        const value = counters.read(from('proxy'), at);
        if (value !== undefined) seen[who].push(value);
        if (at > bornAt + 2 * longest) expect(value).toBe(5);
      }
      for (const values of seen) expect(values.join('')).toMatch(scrapers.length > 1 ? /^0+5+$/ : /^05+$/);
    }
  });

  test('a scraper that has missed some turns is not taken for a slow one', () => {
    const counters = new Counters();
    for (let turn = 0; turn < 40; turn++) counters.read(from('a'), turn * 15_000);
    counters.series.set('new', 5);
    expect([50, 51].map((turn) => counters.read(from('a'), turn * 15_000))).toEqual([0, 5]);
  });
});

describe('what is remembered', () => {
  function withNewSeries(scraper: Scraper) {
    const counters = new Counters();
    counters.read(scraper);
    counters.read(scraper);
    counters.series.set('new', 5);
    return counters;
  }

  test('a crash just after the true value was shown brings no 0', () => {
    const counters = withNewSeries('a');
    expect([counters.read('a'), counters.read('a')]).toEqual([0, 5]);
    counters.crash();
    expect(counters.read('a')).toBe(5);
  });

  test('nor does one on a full disk', () => {
    const counters = withNewSeries('a');
    counters.read('a');
    counters.isWritable = false;
    expect(counters.read('a')).toBe(0);
    counters.crash();
    counters.isWritable = true;
    expect([counters.read('a'), counters.read('a')]).toEqual([0, 5]);
  });

  test('with no checkpoint at all, nothing is held at 0', () => {
    const counters = new Counters();
    counters.isWritable = false;
    counters.read('a');
    counters.series.set('new', 5);
    expect([counters.read('a'), counters.read('a')]).toEqual([0, 5]);
  });

  test('a scraper in an older checkpoint has seen its series, and no later ones', () => {
    const counters = new Counters([['a', true]]);
    counters.series.set('new', 5);
    expect([counters.read('a'), counters.read('a', 0, 'old'), counters.read('a')]).toEqual([0, 1, 5]);
  });

  test('a series that goes and returns is new again', () => {
    const counters = withNewSeries('a');
    counters.read('a');
    counters.series.delete('new');
    counters.read('a');
    counters.series.set('new', 7);
    expect([counters.read('a'), counters.read('a')]).toEqual([0, 7]);
  });

  test('a receiver gets zeros until a push of them has arrived, also across a restart', () => {
    const counters = withNewSeries('otlp');
    const push = (missedLast: boolean) => counters.read({ name: 'otlp', missedLast });
    expect([push(false), push(true), push(true)]).toEqual([0, 0, 0]);
    counters.crash();
    expect([push(false), push(false)]).toEqual([0, 5]);
  });

  test('a scraper that moves to another address misses nothing, and sees no fall when it moves back', () => {
    const counters = withNewSeries(from('a'));
    counters.crash();
    expect([counters.read(from('b'), DAY / 2), counters.read(from('b'), DAY / 2)]).toEqual([0, 5]);
    expect(counters.read(from('a'), DAY)).toBe(5);
  });

  test('a new address beside a scraper that is present, or long after the last, sees true values', () => {
    expect(withNewSeries(from('a')).read(from('b'), 1000)).toBe(5);
    expect(withNewSeries(from('a')).read(from('b'), 2 * DAY)).toBe(5);
  });
});
