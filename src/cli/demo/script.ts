// One simulated session, written out in advance as native events.
import type { DecodedEvent, EventOf, ParkKind } from '../../events/event.ts';
import { FILES, JOBS, type Job, PROFILES, type Profile, Random, type Task, TEAMS } from './samples.ts';

type EventBody<Event> = Event extends unknown ? Omit<Event, 'session' | 'agent' | 'time'> : never;
type PullFacts = Pick<EventOf<'pull_request'>, 'state' | 'draft' | 'ci' | 'review' | 'merge'>;

export interface Step {
  /** Seconds into the script. */
  at: number;
  event: DecodedEvent;
}

const COMPACT_AT = 0.93;
const OUTPUT_EVERY_SECONDS = 3;

export class Script {
  readonly steps: Step[] = [];
  readonly session: string;
  /** Seconds into the script. */
  now = 0;
  /** Where the script stands when the demo starts. What comes before is back-dated. */
  opensAt = 0;
  private context: number;
  private calls = 0;
  private readonly pull: string;
  private readonly user: string;

  constructor(
    readonly profile: Profile,
    private readonly project: string,
    private readonly task: Task,
    private readonly mode: 'headless' | 'interactive',
    readonly random: Random,
  ) {
    this.session = [8, 4, 4, 4, 12].map((digits) => random.hex(digits)).join('-');
    this.context = Math.round((Math.min(profile.window, 400_000) * random.between(8, 70)) / 100);
    this.user = new Random(this.session).pick(Object.values(TEAMS).flat());
    this.pull = `https://github.example/acme/${project}/pull/${random.between(120, 980)}`;
  }

  emit(event: EventBody<DecodedEvent>): this {
    this.steps.push({ at: this.now, event: { ...event, agent: this.profile.agent, session: this.session } });
    return this;
  }

  wait(seconds: number): this {
    this.now += seconds;
    return this;
  }

  /** The demo opens this many seconds after the present moment of the script. */
  openIn(seconds: number): this {
    this.opensAt = this.now + seconds;
    return this;
  }

  launch(expectsSignal = false): this {
    const { project, user, mode, profile } = this;
    const { title, branch } = this.task;
    const place = { title, branch, cwd: `/home/dev/${project}/.worktrees/${branch.split('/').at(-1)}` };
    return this.emit({
      type: 'session_started',
      project,
      user,
      ...place,
      mode,
      model: profile.model,
      expects_signal: expectsSignal,
    });
  }

  begin(): this {
    return this.wait(1).emit({ type: 'turn_started' }).emit({ type: 'context', window: this.profile.window });
  }

  finish(outcome: 'completed' | 'failed' | 'interrupted' = 'completed'): this {
    return this.wait(1).emit({ type: 'turn_ended', outcome });
  }

  fillContext(ratio: number): this {
    this.context = Math.round(this.profile.window * ratio);
    return this;
  }

  /** Thinks and uses tools for at least this long. */
  work(seconds: number): this {
    const { random } = this;
    const { read, edit } = this.profile.tools;
    for (const until = this.now + seconds; this.now < until; ) {
      if (random.oneIn(25)) this.retry(random.between(1, 2));
      this.think();
      if (random.oneIn(12)) this.delegate();
      else if (random.oneIn(3)) this.run(random.pick(JOBS), random.between(12, 75));
      else if (random.oneIn(8)) this.use('mcp__tracker__get_issue', `#${random.between(100, 999)}`);
      else this.use(random.pick([read, edit]), random.pick(FILES));
    }
    return this.think();
  }

  think(seconds = this.random.between(3, 18)): this {
    const { random, profile } = this;
    if (this.context > profile.window * COMPACT_AT) {
      this.sideCall('auxiliary');
      this.context = random.between(18_000, 32_000);
      this.emit({ type: 'compaction', used: this.context });
    }
    const [input, fresh] = [random.between(5, 300), random.between(600, 4200)];
    // Only Anthropic's API charges for writing to the cache.
    const prompt = profile.model.startsWith('claude') ? { input, cache_write: fresh } : { input: input + fresh };
    const usage = { ...prompt, cache_read: this.context, output: seconds * random.between(25, 70) };
    this.context += input + fresh;
    return this.wait(seconds).emit({ type: 'model_call', model: profile.model, duration_seconds: seconds, ...usage });
  }

  retry(times: number): this {
    for (let attempt = 1; attempt <= times; attempt++) this.wait(2 ** attempt).emit({ type: 'model_retry' });
    return this;
  }

  run({ command, line }: Job, seconds: number, outputEvery = OUTPUT_EVERY_SECONDS): this {
    const call = this.startTool(this.profile.tools.shell, command);
    for (let spent = 0; spent < seconds; spent += outputEvery) {
      const detail = line(Math.floor((100 * spent) / seconds), this.random);
      this.emit({ type: 'tool_output', call, detail }).wait(outputEvery);
    }
    return this.emit({ type: 'tool_ended', call, outcome: this.random.oneIn(5) ? 'error' : 'ok' });
  }

  /** A command that prints nothing. */
  attempt(command: string, seconds: number, outcome: 'ok' | 'error'): this {
    const call = this.startTool(this.profile.tools.shell, command);
    return this.wait(seconds).emit({ type: 'tool_ended', call, outcome });
  }

  /** A subagent's call to a model that has no price. */
  consultLocalModel(): this {
    return this.wait(4).emit({
      type: 'model_call',
      model: PROFILES.local.model,
      role: 'subagent',
      input: 9000,
      output: 300,
    });
  }

  ask(kind: 'permission' | 'question', detail: string, seconds: number): this {
    return this.emit({ type: 'input_requested', kind, detail }).wait(seconds).emit({ type: 'input_resolved' });
  }

  park(kind: ParkKind, allowedSeconds: number, detail: string): this {
    return this.emit({ type: 'parked', kind, deadline_seconds: allowedSeconds, detail });
  }

  wakeAfter(seconds: number, polls?: number): this {
    return this.wait(seconds).emit({ type: 'woken', polls });
  }

  pullRequest(facts: PullFacts): this {
    return this.emit({ type: 'pull_request', url: this.pull, state: 'open', ...facts });
  }

  private startTool(tool: string, detail: string): string {
    const call = `call-${++this.calls}`;
    this.emit({ type: 'tool_started', call, tool, detail });
    return call;
  }

  private use(tool: string, detail: string): void {
    const call = this.startTool(tool, detail);
    this.wait(this.random.between(1, 3));
    this.emit({ type: 'tool_ended', call, outcome: this.random.oneIn(15) ? 'error' : 'ok' });
  }

  private delegate(): void {
    const call = this.startTool('Agent', `Find the callers of ${this.random.pick(FILES)}`);
    for (let left = this.random.between(2, 5); left > 0; left--) this.sideCall('subagent');
    this.emit({ type: 'tool_ended', call, outcome: 'ok' });
  }

  private sideCall(role: 'subagent' | 'auxiliary'): void {
    const { random, profile } = this;
    const model = profile.agent === 'claude-code' ? 'claude-haiku-4-5' : profile.model;
    const seconds = random.between(2, 7);
    const usage = { input: random.between(2000, 14_000), output: random.between(100, 900) };
    this.wait(seconds).emit({ type: 'model_call', model, role, duration_seconds: seconds, ...usage });
  }
}
