// One simulated session, written out in advance as native events.
import type { DecodedEvent, EventOf, ParkKind } from '../../events/event.ts';
import { FILES, JOBS, type Job, type Player } from './cast.ts';
import type { Chance } from './chance.ts';

type Said<Event> = Event extends unknown ? Omit<Event, 'session' | 'agent' | 'time'> : never;
type PullFacts = Pick<EventOf<'pull_request'>, 'state' | 'draft' | 'ci' | 'review' | 'merge'>;

export interface Beat {
  /** Seconds into the story. */
  at: number;
  event: DecodedEvent;
}

const COMPACT_AT = 0.93;
const OUTPUT_EVERY_SECONDS = 3;

export class Story {
  readonly beats: Beat[] = [];
  readonly session: string;
  /** Seconds into the story. */
  now = 0;
  /** Where the story stands when the demo starts. What comes before is back-dated. */
  opensAt = 0;
  private context: number;
  private calls = 0;
  private readonly pull: string;

  constructor(
    readonly player: Player,
    private readonly project: string,
    private readonly mode: 'headless' | 'interactive',
    readonly chance: Chance,
  ) {
    this.session = [8, 4, 4, 4, 12].map((digits) => chance.hex(digits)).join('-');
    this.context = Math.round((Math.min(player.window, 400_000) * chance.between(8, 70)) / 100);
    this.pull = `https://github.example/acme/${project}/pull/${chance.between(120, 980)}`;
  }

  say(event: Said<DecodedEvent>): this {
    this.beats.push({ at: this.now, event: { ...event, agent: this.player.agent, session: this.session } });
    return this;
  }

  wait(seconds: number): this {
    this.now += seconds;
    return this;
  }

  /** The demo opens this many seconds after the present moment of the story. */
  openIn(seconds: number): this {
    this.opensAt = this.now + seconds;
    return this;
  }

  launch(expectsSignal = false): this {
    const { project, mode, player } = this;
    return this.say({ type: 'session_started', project, mode, model: player.model, expects_signal: expectsSignal });
  }

  begin(): this {
    return this.wait(1).say({ type: 'turn_started' }).say({ type: 'context', window: this.player.window });
  }

  finish(outcome: 'completed' | 'failed' | 'interrupted' = 'completed'): this {
    return this.wait(1).say({ type: 'turn_ended', outcome });
  }

  fillContext(ratio: number): this {
    this.context = Math.round(this.player.window * ratio);
    return this;
  }

  /** Thinks and uses tools for at least this long. */
  work(seconds: number): this {
    const { chance } = this;
    const { read, edit } = this.player.tools;
    for (const until = this.now + seconds; this.now < until; ) {
      if (chance.oneIn(25)) this.retry(chance.between(1, 2));
      this.think();
      if (chance.oneIn(12)) this.delegate();
      else if (chance.oneIn(3)) this.run(chance.pick(JOBS), chance.between(12, 75));
      else if (chance.oneIn(8)) this.use('mcp__tracker__get_issue', `#${chance.between(100, 999)}`);
      else this.use(chance.pick([read, edit]), chance.pick(FILES));
    }
    return this.think();
  }

  think(seconds = this.chance.between(3, 18)): this {
    const { chance, player } = this;
    if (this.context > player.window * COMPACT_AT) {
      this.sideCall('auxiliary');
      this.context = chance.between(18_000, 32_000);
      this.say({ type: 'compaction', used: this.context });
    }
    const [input, fresh] = [chance.between(5, 300), chance.between(600, 4200)];
    // Only Anthropic's API charges for writing to the cache.
    const prompt = player.model.startsWith('claude') ? { input, cache_write: fresh } : { input: input + fresh };
    const usage = { ...prompt, cache_read: this.context, output: seconds * chance.between(25, 70) };
    this.context += input + fresh;
    return this.wait(seconds).say({ type: 'model_call', model: player.model, duration_seconds: seconds, ...usage });
  }

  retry(times: number): this {
    for (let attempt = 1; attempt <= times; attempt++) this.wait(2 ** attempt).say({ type: 'model_retry' });
    return this;
  }

  run({ command, line }: Job, seconds: number): this {
    const call = this.startTool(this.player.tools.shell, command);
    for (let spent = 0; spent < seconds; spent += OUTPUT_EVERY_SECONDS) {
      const detail = line(Math.floor((100 * spent) / seconds), this.chance);
      this.say({ type: 'tool_output', call, detail }).wait(OUTPUT_EVERY_SECONDS);
    }
    return this.say({ type: 'tool_ended', call, outcome: this.chance.oneIn(5) ? 'error' : 'ok' });
  }

  ask(kind: 'permission' | 'question', detail: string, seconds: number): this {
    return this.say({ type: 'input_requested', kind, detail }).wait(seconds).say({ type: 'input_resolved' });
  }

  park(kind: ParkKind, allowedSeconds: number, detail: string): this {
    return this.say({ type: 'parked', kind, deadline_seconds: allowedSeconds, detail });
  }

  wakeAfter(seconds: number, polls?: number): this {
    return this.wait(seconds).say({ type: 'woken', polls });
  }

  pullRequest(facts: PullFacts): this {
    return this.say({ type: 'pull_request', url: this.pull, state: 'open', ...facts });
  }

  private startTool(tool: string, detail: string): string {
    const call = `call-${++this.calls}`;
    this.say({ type: 'tool_started', call, tool, detail });
    return call;
  }

  private use(tool: string, detail: string): void {
    const call = this.startTool(tool, detail);
    this.wait(this.chance.between(1, 3));
    this.say({ type: 'tool_ended', call, outcome: this.chance.oneIn(15) ? 'error' : 'ok' });
  }

  private delegate(): void {
    const call = this.startTool('Agent', `Find the callers of ${this.chance.pick(FILES)}`);
    for (let left = this.chance.between(2, 5); left > 0; left--) this.sideCall('subagent');
    this.say({ type: 'tool_ended', call, outcome: 'ok' });
  }

  private sideCall(role: 'subagent' | 'auxiliary'): void {
    const { chance, player } = this;
    const model = player.agent === 'claude-code' ? 'claude-haiku-4-5' : player.model;
    const seconds = chance.between(2, 7);
    const usage = { input: chance.between(2000, 14_000), output: chance.between(100, 900) };
    this.wait(seconds).say({ type: 'model_call', model, role, duration_seconds: seconds, ...usage });
  }
}
