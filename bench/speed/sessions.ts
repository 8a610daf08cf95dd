// Claude Code sessions that the benchmark writes to while the collector watches.
import { appendFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Random } from '../support/random.ts';
import { OPENING, writeSession } from './history.ts';
import { Child, scratchHome } from './processes.ts';

export type Transcript = ReturnType<typeof writeSession>;

export class Sessions {
  readonly home = scratchHome();
  readonly live: Transcript[];
  private readonly folder = join(this.home, '.claude');
  private readonly random = new Random(2);
  private readonly agents: Child[] = [];
  /** Above that of any recorded call. */
  private context = 100_000;

  constructor(liveCount: number) {
    mkdirSync(join(this.folder, 'sessions'), { recursive: true });
    this.live = Array.from({ length: liveCount }, () => this.start());
  }

  /** A transcript with no process. */
  write(at: number): Transcript {
    return writeSession(this.folder, OPENING, 1, at, this.random);
  }

  /** Appends a response, and returns its context size, which is larger than any before. */
  respond({ path, session, project }: Transcript): number {
    const usage = { input_tokens: ++this.context, output_tokens: 1 };
    const content = [{ type: 'text', text: 'Next step.' }];
    const message = { id: `msg_${this.random.hex(24)}`, role: 'assistant', model: 'claude-sonnet-4-5', content, usage };
    const row = { type: 'assistant', message, uuid: this.random.uuid(), timestamp: new Date().toISOString() };
    appendFileSync(path, `${JSON.stringify({ ...row, sessionId: session, cwd: `/home/dev/${project}` })}\n`);
    return this.context;
  }

  async stop(): Promise<void> {
    await Promise.all(this.agents.map((agent) => agent.stop()));
  }

  private start(): Transcript {
    const agent = new Child('sleep', ['3600'], { home: this.home });
    this.agents.push(agent);
    const { pid } = agent.process;
    const startedAt = Date.now();
    const transcript = this.write(startedAt - OPENING.spanMs);
    const entry = { pid, sessionId: transcript.session, cwd: `/home/dev/${transcript.project}`, startedAt };
    const state = { kind: 'interactive', entrypoint: 'cli', status: 'busy', updatedAt: startedAt };
    writeFileSync(join(this.folder, 'sessions', `${pid}.json`), JSON.stringify({ ...entry, ...state }));
    return transcript;
  }
}
