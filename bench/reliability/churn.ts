// Logs with no ids that grow, rotate and move. Only the collector's cursors can keep their lines from counting twice.
import { appendFileSync, copyFileSync, mkdirSync, renameSync, truncateSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Random } from '../support/random.ts';

const LOGS = 6;
const FOLDERS = 3;

/** Writes model calls of random size, so that a lost line and a repeated one cannot cancel out. */
export class Calls {
  tokens = 0;
  count = 0;

  constructor(
    readonly model: string,
    private readonly random: Random,
  ) {}

  lines(count: number, hasIds = false): string {
    const line = (): string => {
      const output = this.random.between(1, 100_000);
      this.tokens += output;
      const id = hasIds ? `call-${this.count}` : undefined;
      this.count++;
      return `${JSON.stringify({ type: 'model_call', session: this.model, model: this.model, output, id })}\n`;
    };
    return Array.from({ length: count }, line).join('');
  }
}

export class ChurningLog {
  readonly calls: Calls;
  rotations = 0;
  moves = 0;
  private path: string;
  /** The rest of a line of which only the start has been written. */
  private rest = '';

  constructor(
    private readonly root: string,
    name: string,
    private readonly random: Random,
  ) {
    this.calls = new Calls(name, random);
    this.path = join(this.someFolder(), `${name}.jsonl`);
    this.grow(1);
  }

  grow(lines: number): void {
    appendFileSync(this.path, this.rest + this.calls.lines(lines));
    this.rest = '';
  }

  change(): void {
    const roll = this.random.between(1, 100);
    this.grow(this.random.between(1, 5));
    if (roll <= 3) this.rotate(renameSync);
    else if (roll <= 5) this.rotate(copyAndTruncate);
    else if (roll <= 8) this.move();
    else if (roll <= 30) this.writeHalfALine();
  }

  private rotate(how: (from: string, to: string) => void): void {
    how(this.path, `${this.path}.${++this.rotations}`);
    appendFileSync(this.path, '');
  }

  private move(): void {
    const to = join(this.someFolder(), basename(this.path));
    if (to !== this.path) this.moves++;
    renameSync(this.path, to);
    this.path = to;
  }

  private writeHalfALine(): void {
    const line = this.calls.lines(1);
    const cut = this.random.between(1, line.length - 1);
    appendFileSync(this.path, line.slice(0, cut));
    this.rest = line.slice(cut);
  }

  private someFolder(): string {
    const folder = join(this.root, `folder-${this.random.between(1, FOLDERS)}`);
    mkdirSync(folder, { recursive: true });
    return folder;
  }
}

function copyAndTruncate(from: string, to: string): void {
  copyFileSync(from, to);
  truncateSync(from);
}

export function churningLogs(root: string, random: Random): ChurningLog[] {
  return Array.from({ length: LOGS }, (_, i) => new ChurningLog(root, `log-${i}`, random));
}
