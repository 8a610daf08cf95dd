// A scripted agent. It writes what the real one would, and keeps the ground truth as it goes.
import type { Random } from '../support/random.ts';
import { AFTERMATH, emptyTruth, SECOND, type Write } from './timeline.ts';

const START = Date.parse('2026-03-02T09:00:00Z');

export abstract class Actor {
  abstract readonly format: string;
  readonly writes: Write[] = [];
  readonly truth = emptyTruth();
  now = START;
  private ids = 0;

  constructor(readonly random: Random) {}

  /** Starts the process. */
  abstract boot(): void;
  /** The model asks for a shell command, by default one that it has not run before. Gives the call's id. */
  abstract startTool(timeout?: number, command?: string): string;
  abstract endTool(call: string): void;
  abstract failTool(call: string): void;
  protected abstract writePrompt(): void;
  protected abstract writeAnswer(): void;
  protected abstract writeInterrupt(): void;
  protected abstract writeFailure(): void;

  pass(duration: number): void {
    this.now += duration;
  }

  /** Lets a random time go by. */
  wait(shortest: number, longest: number): void {
    this.pass(this.random.between(shortest, longest));
  }

  /** Acts once an interval, for a time. */
  repeat(duration: number, interval: number, act: () => void): void {
    for (const end = this.now + duration; this.now < end; act()) this.pass(Math.min(interval, end - this.now));
  }

  /** Starts a turn. */
  prompt(): void {
    this.endRest();
    this.writePrompt();
  }

  /** A few ordinary rounds of a model call and a quick tool. */
  work(): void {
    for (let round = this.random.between(1, 5); round > 0; round--) {
      this.wait(2 * SECOND, 40 * SECOND);
      const call = this.startTool();
      this.wait(SECOND, 20 * SECOND);
      this.endTool(call);
    }
  }

  /** Ends the turn well. */
  answer(): void {
    this.wait(2 * SECOND, 40 * SECOND);
    this.writeAnswer();
    this.rest();
  }

  interrupt(): void {
    this.writeInterrupt();
    this.rest();
  }

  /** Ends the turn on an error from the provider. */
  fail(): void {
    this.writeFailure();
  }

  print(_call: string): void {
    this.truth.outputs.push(this.now);
  }

  /** Can do nothing until a person comes, after a random time. */
  waitForPerson(shortest: number, longest: number): void {
    const from = this.now;
    this.wait(shortest, longest);
    this.truth.blocked = [from, this.now];
  }

  burnCpu(duration: number): void {
    this.truth.cpu.push([this.now, this.now + duration]);
    this.pass(duration);
  }

  receiveResponse(duration: number): void {
    this.truth.responses.push([this.now, this.now + duration]);
    this.pass(duration);
  }

  suspendHost(duration: number): void {
    this.truth.hostSleeps.push([this.now, this.now + duration]);
    this.pass(duration);
  }

  exit(): void {
    this.truth.goneAt = this.now;
  }

  /** SIGKILL: it writes nothing more, and tidies nothing up. */
  kill(): void {
    this.truth.goneAt = this.now;
    this.getStuck();
  }

  /** From here on it does no useful work, whatever it writes. */
  getStuck(): void {
    this.truth.stuckAt = this.now;
  }

  get endAt(): number {
    return (this.truth.stuckAt ?? this.now) + AFTERMATH;
  }

  protected rest(): void {
    this.truth.rests.push([this.now, Number.POSITIVE_INFINITY]);
  }

  protected endRest(): void {
    const rest = this.truth.rests.at(-1);
    if (rest) rest[1] = Math.min(rest[1], this.now);
  }

  protected newId(): string {
    return `id-${++this.ids}`;
  }

  protected newCommand(): string {
    return `make ${this.newId()}`;
  }

  protected get timestamp(): string {
    return new Date(this.now).toISOString();
  }

  protected write(path: string, record?: object): void {
    this.writes.push({ at: this.now, path, text: record && JSON.stringify(record) });
  }
}
