// Claude Code transcripts in the shape of published ones. The figures that they must meet are in test/bench-history.test.ts.
import { join } from 'node:path';
import type { Random } from '../support/random.ts';
import type { Usage } from './template.ts';
import { BASE64, CODE, excerpt, PROSE } from './text.ts';

export interface Transcript {
  /** Within the agent's folder. */
  path: string;
  lines: string[];
  /** When its last row was written. */
  time: number;
}

/** Percentiles of a file's size in bytes. */
const FILE_BYTES = [
  [0, 200],
  [10, 1280],
  [50, 83_453],
  [75, 300_000],
  [90, 995_266],
  [95, 1_600_000],
  [99, 3_709_218],
  [100, 4_194_304],
] as const;

const NUMBERED_CODE = CODE.replaceAll('\n', '\n    42→');
const WIDE_PROSE = PROSE.replaceAll('## ', '## ✅ 合計 ').replaceAll('. ', ' — ');
const MODELS = ['claude-opus-4-5-20251101', 'claude-sonnet-4-5-20250929', 'claude-haiku-4-5-20251001'];
const TOOLS = ['Bash', 'Bash', 'Bash', 'Read', 'Read', 'Read', 'Edit', 'Edit', 'Grep', 'Write'];

interface Session {
  id: string;
  project: string;
}

/** Writes rows until its file has the size that was drawn for it. */
class Writer {
  readonly lines: string[] = [];
  private room: number;
  private parentUuid: string | null = null;
  private readonly model: string;
  private readonly cwd: string;

  constructor(
    private readonly random: Random,
    private readonly usage: Usage,
    private readonly session: Session,
    public time: number,
    private readonly agentId?: string,
  ) {
    this.room = random.withPercentiles(FILE_BYTES);
    this.model = this.random.pick(MODELS);
    this.cwd = `/home/dev/${session.project}`;
    while (this.room > 0) this.turn();
  }

  private text(source: string, median: number, sigma: number): string {
    const length = Math.min(this.random.logNormal(median, sigma), Math.max(this.room / 2, 20));
    return excerpt(source, length, this.random);
  }

  private prose(median: number, sigma: number): string {
    return this.text(this.random.chance(40) ? WIDE_PROSE : PROSE, median, sigma);
  }

  private timestamp(): string {
    this.time += Math.ceil(this.random.logNormal(700, 1.5));
    return new Date(this.time).toISOString();
  }

  private add(row: object): void {
    const line = JSON.stringify(row);
    this.lines.push(line);
    this.room -= line.length;
  }

  /** A row of the conversation, which names its session and the row before it. */
  private link(fields: object): void {
    const { parentUuid, cwd, agentId } = this;
    this.parentUuid = this.random.uuid();
    this.add({
      parentUuid,
      isSidechain: agentId !== undefined,
      userType: 'external',
      cwd,
      sessionId: this.session.id,
      version: '2.1.63',
      gitBranch: 'main',
      agentId,
      slug: 'quiet-folding-otter',
      ...fields,
      uuid: this.parentUuid,
      timestamp: this.timestamp(),
    });
  }

  private progress(call: string, data: object): void {
    this.link({ type: 'progress', data, toolUseID: this.random.uuid(), parentToolUseID: call });
  }

  private turn(): void {
    const isMain = this.agentId === undefined;
    if (isMain) this.beforePrompt();
    if (this.room <= 0) return;
    this.link({ type: 'user', message: { role: 'user', content: this.prose(200, 1.7) } });
    if (this.random.chance(35))
      this.link({ type: 'attachment', attachment: { type: 'file', content: this.text(CODE, 1400, 1.2) } });
    while (this.room > 0 && this.random.chance(isMain ? 72 : 93)) this.step();
    if (this.room <= 0) return;
    for (const row of this.response([{ type: 'text', text: this.prose(600, 1) }], 'end_turn')) this.link(row);
    if (isMain && this.random.chance(40)) this.link({ type: 'system', subtype: 'turn_duration', durationMs: 41_000 });
    this.time += Math.ceil(this.random.logNormal(60_000, 1));
  }

  private beforePrompt(): void {
    const sessionId = this.session.id;
    for (const operation of this.random.chance(30) ? ['enqueue', 'dequeue'] : []) {
      this.add({ type: 'queue-operation', operation, timestamp: this.timestamp(), sessionId });
    }
    if (this.random.chance(85)) this.add({ type: 'last-prompt', lastPrompt: this.prose(80, 0.5), sessionId });
    if (!this.random.chance(80)) return;
    const [messageId, timestamp] = [this.random.uuid(), this.timestamp()];
    const backups = Array.from({ length: this.random.between(0, 9) }, (_, index) => [
      `src/cart/part${index}.ts`,
      { backupFileName: `${this.random.hex(16)}@v2`, version: 2, backupTime: timestamp },
    ]);
    const snapshot = { messageId, trackedFileBackups: Object.fromEntries(backups), timestamp };
    this.add({ type: 'file-history-snapshot', messageId, snapshot, isSnapshotUpdate: false });
  }

  /** One call of the model, as a row for each block. Every row repeats the call's usage. */
  private response(blocks: object[], stop: string, mayThink = true): object[] {
    const { random, model } = this;
    const [input, written] = [random.between(1, 12), random.between(100, 4000)];
    const [read, output] = [random.between(10_000, 150_000), random.between(20, 900)];
    this.usage.calls += 1;
    this.usage.input += input;
    this.usage.cache_write += written;
    this.usage.cache_read += read;
    this.usage.output += output;
    const usage = {
      input_tokens: input,
      cache_creation_input_tokens: written,
      cache_read_input_tokens: read,
      cache_creation: { ephemeral_5m_input_tokens: 0, ephemeral_1h_input_tokens: written },
      output_tokens: output,
      service_tier: 'standard',
    };
    const thinking = { type: 'thinking', thinking: this.prose(400, 1.2), signature: this.text(BASE64, 700, 0.9) };
    const all = mayThink && this.random.chance(29) ? [thinking, ...blocks] : blocks;
    const [id, requestId] = [`msg_01${random.hex(22)}`, `req_01${random.hex(22)}`];
    return all.map((block, index) => {
      const end = { stop_reason: index === all.length - 1 ? stop : null, stop_sequence: null };
      const message = { model, id, type: 'message', role: 'assistant', content: [block], ...end, usage };
      return { message, requestId, type: 'assistant' };
    });
  }

  private toolUse(name = this.random.pick(TOOLS)) {
    this.usage.tool_calls += 1;
    return { type: 'tool_use', id: `toolu_01${this.random.hex(22)}`, name, input: this.input(name) };
  }

  private input(tool: string): object {
    const file_path = `${this.cwd}/src/cart/part${this.random.between(0, 999)}.ts`;
    const code = (median: number): string => this.text(this.random.chance(15) ? NUMBERED_CODE : CODE, median, 1.1);
    if (tool === 'Bash') return { command: this.text(CODE, 110, 1), description: 'Run the tests of the cart' };
    if (tool === 'Edit') return { file_path, old_string: code(250), new_string: code(450), replace_all: false };
    if (tool === 'Write') return { file_path, content: code(2500) };
    if (tool === 'Task') return { description: 'Explore the cart', prompt: this.prose(600, 0.6) };
    return tool === 'Read' ? { file_path } : { pattern: this.random.hex(8), path: this.cwd };
  }

  /** The model reads the result in the message, and the terminal shows the one beside it. */
  private result(call: string, tool: string): object {
    const row = (content: string, toolUseResult: object): object => ({
      type: 'user',
      message: { role: 'user', content: [{ tool_use_id: call, type: 'tool_result', content }] },
      toolUseResult,
    });
    const filePath = `${this.cwd}/src/cart/total.ts`;
    if (tool === 'Read') {
      const content = this.text(NUMBERED_CODE, 2600, 1.45);
      return row(content, {
        type: 'text',
        file: { filePath, content: excerpt(CODE, content.length * 0.85, this.random) },
      });
    }
    if (tool === 'Edit' || tool === 'Write') {
      const structuredPatch = [{ oldStart: 4, oldLines: 7, newStart: 4, lines: this.text(CODE, 500, 0.8).split('\n') }];
      const originalFile = this.text(this.random.chance(35) ? NUMBERED_CODE : CODE, 3900, 1.5);
      return row(`The file ${filePath} has been updated.`, { filePath, originalFile, structuredPatch });
    }
    const stdout = this.text(this.random.chance(25) ? NUMBERED_CODE : CODE, 260, 1.6);
    return row(stdout, { stdout, stderr: '', interrupted: false, isImage: false });
  }

  /** A response that uses tools, and their results. */
  private step(): void {
    const delegates = this.agentId === undefined && this.random.chance(5);
    const uses = [this.toolUse(delegates ? 'Task' : undefined), ...(this.random.chance(18) ? [this.toolUse()] : [])];
    const remark = this.random.chance(30) ? [{ type: 'text', text: this.prose(120, 0.8) }] : [];
    for (const row of this.response([...remark, ...uses], 'tool_use')) this.link(row);
    for (const { id, name } of uses) {
      if (name === 'Task') this.subagentProgress(id);
      if (name === 'Bash' && this.random.chance(16)) this.shellProgress(id);
      const hook = { type: 'hook_progress', hookEvent: 'PostToolUse', hookName: `PostToolUse:${name}` };
      if (this.random.chance(29)) this.progress(id, { ...hook, command: 'callback' });
      this.link(this.result(id, name));
    }
  }

  private shellProgress(call: string): void {
    for (let second = 1, seconds = this.random.between(1, 11); second <= seconds; second++) {
      const fullOutput = this.text(CODE, 200, 1.2);
      const sizes = { elapsedTimeSeconds: second, totalLines: second };
      this.progress(call, { type: 'bash_progress', output: fullOutput.slice(-150), fullOutput, ...sizes });
    }
  }

  /** The rows of a subagent whose own file is missing. */
  private subagentProgress(call: string): void {
    const [agentId, prompt] = [this.random.hex(7), this.prose(600, 0.6)];
    for (let left = this.random.between(1, 11); left > 0; left--) {
      const use = this.toolUse();
      for (const row of [...this.response([use], 'tool_use', false), this.result(use.id, use.name)]) {
        const message = { ...row, uuid: this.random.uuid(), timestamp: this.timestamp() };
        this.progress(call, { message, type: 'agent_progress', prompt, agentId });
      }
    }
  }
}

/** A session that begins at `time`: its own transcript, then its subagents'. What they spend is added to `usage`. */
export function claudeSession(time: number, random: Random, usage: Usage): Transcript[] {
  const session = { id: random.uuid(), project: `project${random.between(0, 57)}` };
  const stem = join('projects', `-home-dev-${session.project}`, session.id);
  const agents = Array.from({ length: Math.max(0, random.between(-6, 3)) }, () => `a${random.hex(16)}`);
  return [undefined, ...agents].map((agent) => {
    const writer = new Writer(random, usage, session, time, agent);
    const path = agent === undefined ? `${stem}.jsonl` : join(stem, 'subagents', `agent-${agent}.jsonl`);
    return { path, lines: writer.lines, time: writer.time };
  });
}
