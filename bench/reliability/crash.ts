// Kills the built collector again and again under load, and compares its counters with what was written and posted.
// The seed fixes the choices. Where in the collector's work each kill lands also depends on the machine.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { parseMetrics } from '../../test/support/metrics.ts';
import { Random } from '../support/random.ts';
import { type Calls, type ChurningLog, churningLogs } from './churn.ts';
import { SENDER_KINDS, Sender } from './senders.ts';

const MAIN = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));
const AS_PROMETHEUS = { 'X-Prometheus-Scrape-Timeout-Seconds': '10' };
const STAGES = ['starting', 'catching up', 'running'] as const;
const LONGEST_WAIT_MS = { starting: 500, 'catching up': 60, running: 1500 };
const PAUSE_MS = 15;
/** Longer than it can take the collector to notice a file. */
const SETTLE_MS = 40_000;

type Stage = (typeof STAGES)[number];
type Metrics = ReturnType<typeof parseMetrics>;

class Life {
  url?: string;
  stage: Stage = 'starting';
  isOver = false;
  errors = '';
  readonly ended: Promise<unknown>;
  private readonly child;

  constructor(home: string) {
    const args = ['serve', '--listen', '127.0.0.1:0', '--no-discover', '--source', `native=${join(home, 'logs/**/*')}`];
    this.child = spawn(process.execPath, [MAIN, ...args], { cwd: home, env: { PATH: process.env.PATH, HOME: home } });
    let printed = '';
    this.child.stdout.on('data', (text) => {
      printed += text;
      this.url = /listening on (\S+)\n/.exec(printed)?.[1];
      if (this.url) this.stage = printed.includes('Ready') ? 'running' : 'catching up';
    });
    this.child.stderr.on('data', (text) => {
      this.errors += text;
    });
    this.ended = once(this.child, 'close').then(() => {
      this.isOver = true;
    });
  }

  async reach(stage: Stage): Promise<void> {
    while (STAGES.indexOf(this.stage) < STAGES.indexOf(stage)) {
      if (this.isOver) throw new Error(`The collector stopped by itself: ${this.errors}`);
      await delay(2);
    }
  }

  async repeat(step: () => unknown): Promise<void> {
    for (; !this.isOver; await delay(PAUSE_MS)) await step();
  }

  /** Undefined until it is ready, and once it is dead. */
  async metrics(headers?: Record<string, string>): Promise<Metrics | undefined> {
    if (!this.url) return undefined;
    const text = await fetch(`${this.url}/metrics`, { headers })
      .then((response) => response.text())
      .catch(() => '');
    const metrics = parseMetrics(text);
    return metrics.value('agent_exporter_ready') === 1 ? metrics : undefined;
  }

  async kill(): Promise<void> {
    this.child.kill('SIGKILL');
    await this.ended;
  }
}

export class CrashTrial {
  readonly faults: string[] = [];
  readonly kills: Record<Stage, number> = { starting: 0, 'catching up': 0, running: 0 };
  readonly logs: ChurningLog[];
  readonly senders: Sender[];
  scrapes = 0;
  private readonly random: Random;
  private readonly seen = new Map<string, number>();

  constructor(
    private readonly home: string,
    seed: number,
  ) {
    this.random = new Random(seed);
    this.logs = churningLogs(join(home, 'logs'), new Random(seed + 1));
    this.senders = SENDER_KINDS.map((kind, i) => new Sender(kind, new Random(seed + 2 + i)));
  }

  async run(rounds: number): Promise<void> {
    // Starting from the last stage means that even a short trial meets each of them with something saved.
    for (let round = 0; round < rounds; round++) await this.round(STAGES[(round + 2) % STAGES.length] as Stage);
    await this.compareTotals();
  }

  private async round(stage: Stage): Promise<void> {
    const { random } = this;
    const someLog = (): ChurningLog => random.pick(this.logs);
    if (stage === 'catching up') someLog().grow(random.between(10_000, 30_000));
    const life = new Life(this.home);
    const load = [
      life.repeat(() => someLog().change()),
      life.repeat(() => this.scrape(life)),
      ...this.senders.map((sender) => life.repeat(() => this.send(life, sender))),
    ];
    try {
      await life.reach(stage);
      await delay(random.between(0, LONGEST_WAIT_MS[stage]));
      if (life.isOver) this.faults.push(`The collector stopped by itself: ${life.errors}`);
      this.kills[life.stage]++;
    } finally {
      await life.kill();
      await Promise.all(load);
    }
  }

  private async send(life: Life, sender: Sender): Promise<void> {
    if (!life.url) return;
    if (sender.isInDoubt) {
      const metrics = await life.metrics();
      if (!metrics) return;
      sender.settle(metrics.sum('model_tokens_total', { model: sender.calls.model }));
    }
    const status = await sender.send(life.url);
    if (status !== undefined && status !== 200) this.faults.push(`A post was answered with ${status}`);
  }

  private async scrape(life: Life): Promise<void> {
    const metrics = await life.metrics(AS_PROMETHEUS);
    if (!metrics) return;
    this.scrapes++;
    const counters = metrics.samples.filter(({ name }) => /^(?:agent|model|parked)_.*_total$/.test(name));
    const now = new Map(counters.map(({ name, labels, value }) => [name + JSON.stringify(labels), value]));
    for (const [series, before] of this.seen) {
      const value = now.get(series);
      if (value === undefined || value < before) this.faults.push(`${series} fell from ${before} to ${value}`);
    }
    for (const [series, value] of now) this.seen.set(series, value);
  }

  private async compareTotals(): Promise<void> {
    for (const log of this.logs) log.grow(1);
    const life = new Life(this.home);
    try {
      await life.reach('running');
      for (const sender of this.senders) await this.send(life, sender);
      const deadline = performance.now() + SETTLE_MS;
      while ((await this.differences(life)).length > 0 && performance.now() < deadline) await delay(500);
      await this.scrape(life);
      this.faults.push(...(await this.differences(life)));
    } finally {
      await life.kill();
    }
  }

  private async differences(life: Life): Promise<string[]> {
    const metrics = await life.metrics(AS_PROMETHEUS);
    const difference = ({ model, count, tokens }: Calls): string[] => {
      const counted = ['model_calls_total', 'model_tokens_total'].map((name) => metrics?.sum(name, { model }));
      if (counted[0] === count && counted[1] === tokens) return [];
      return [`${model}: counted ${counted[0]} calls and ${counted[1]} tokens, of ${count} and ${tokens}`];
    };
    const badLines = metrics?.sum('agent_exporter_bad_lines_total');
    const differences = [...this.logs, ...this.senders].flatMap(({ calls }) => difference(calls));
    return badLines === 0 ? differences : [...differences, `${badLines} lines were taken for damaged`];
  }
}
