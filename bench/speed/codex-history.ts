// Codex rollouts in the shape of published ones. The figures that they must meet are in test/bench-history.test.ts.
import type { Random } from '../support/random.ts';
import type { Transcript } from './claude-history.ts';
import type { Usage } from './template.ts';
import { BASE64, CODE, excerpt, PROSE } from './text.ts';

/** Each kind of text in plain ASCII, and with other characters. */
type Source = readonly [plain: string, wide: string];
const OUTPUT: Source = [CODE, CODE.replaceAll(/INFO |\/\/ /g, '✓ 完了 ')];
const WORDS: Source = [PROSE, PROSE.replaceAll(/ (it|is|in|if) /g, ' it’s ')];
const MODELS = ['gpt-5-codex', 'gpt-5.1-codex', 'gpt-5.2'];
const WINDOW = 258_400;
/** Percentiles of a file's size in bytes, before the response that ends it. */
const FILE_BYTES = [
  [0, 30_000],
  [10, 55_000],
  [30, 190_000],
  [50, 330_000],
  [90, 1_140_000],
  [97, 1_900_000],
  [99, 3_100_000],
  [100, 4_000_000],
] as const;

function tokens(input: number, cached: number, output: number) {
  return {
    input_tokens: input,
    cached_input_tokens: cached,
    output_tokens: output,
    reasoning_output_tokens: output >> 1,
    total_tokens: input + output,
  };
}

function wrapped(output: string, exit_code: number): string {
  return JSON.stringify({ output, metadata: { exit_code, duration_seconds: 0.1 } });
}

/** Writes rows until its file has the size that was drawn for it. */
class Writer {
  readonly lines: string[] = [];
  readonly id: string;
  private room: number;
  private readonly cwd: string;
  private readonly model: string;
  private readonly instructions: string;
  /** Versions of 2025 mark no turns, and wrap a command's output in JSON, so that it is escaped twice. */
  private readonly isOf2025: boolean;
  private total = tokens(0, 0, 0);
  private info: object | null = null;

  constructor(
    private readonly random: Random,
    private readonly usage: Usage,
    public time: number,
  ) {
    this.id = random.uuid();
    this.room = random.withPercentiles(FILE_BYTES);
    this.cwd = `/home/dev/project${random.between(0, 11)}`;
    this.model = random.pick(MODELS);
    this.instructions = this.text(WORDS, 2600, 0.7);
    this.isOf2025 = this.random.chance(50);
    // A session that is resumed describes itself again.
    do {
      if (this.lines.length === 0 || this.random.chance(14)) this.meta();
      this.turn();
    } while (this.room > 0);
  }

  private text([plain, wide]: Source, median: number, sigma: number): string {
    const length = Math.min(this.random.logNormal(median, sigma), 120_000);
    // The longer a text, the likelier that it holds a character beyond ASCII.
    return excerpt(this.random.chance((100 * length) / (length + 500)) ? wide : plain, length, this.random);
  }

  private row(type: string, payload: object): void {
    this.time += this.random.between(1, 3000);
    const line = JSON.stringify({ timestamp: new Date(this.time).toISOString(), type, payload });
    this.room -= Buffer.byteLength(line);
    this.lines.push(line);
  }

  private event(type: string, fields: object): void {
    this.row('event_msg', { type, ...fields });
  }

  private item(type: string, fields: object): void {
    this.row('response_item', { type, ...fields });
  }

  private meta(): void {
    this.row('session_meta', {
      id: this.id,
      timestamp: new Date(this.time).toISOString(),
      cwd: this.cwd,
      originator: 'codex_cli_rs',
      cli_version: this.isOf2025 ? '0.63.0' : '0.104.0',
      source: 'cli',
      model_provider: 'openai',
      base_instructions: { text: this.text(WORDS, 36_000, 0.3) },
      git: { commit_hash: this.random.hex(40), branch: 'main' },
    });
  }

  private turn(): void {
    const turn_id = this.isOf2025 ? undefined : this.random.uuid();
    const message = this.text(WORDS, 250, 1.3);
    if (turn_id)
      this.event('task_started', { turn_id, model_context_window: WINDOW, collaboration_mode_kind: 'default' });
    this.message('user', this.text(WORDS, 4000, 1));
    this.message('user', message);
    this.event('user_message', { message, images: [], local_images: [], text_elements: [] });
    this.context(turn_id);
    for (let left = this.random.between(0, 15); left > 0 && this.room > 0; left--) {
      this.respond(this.random.chance(50) ? 1 : 2);
      if (this.random.chance(30)) this.context(turn_id);
    }
    this.respond(0);
    if (turn_id) this.event('task_complete', { turn_id, last_agent_message: this.text(WORDS, 700, 0.8) });
  }

  private context(turn_id: string | undefined): void {
    this.row('turn_context', {
      turn_id,
      cwd: this.cwd,
      approval_policy: 'on-request',
      sandbox_policy: { type: 'workspace-write', network_access: false, exclude_slash_tmp: false },
      model: this.model,
      personality: 'pragmatic',
      collaboration_mode: { mode: 'default', settings: { model: this.model, reasoning_effort: 'high' } },
      effort: 'high',
      summary: 'auto',
      user_instructions: this.instructions,
      truncation_policy: { mode: 'tokens', limit: 10_000 },
    });
  }

  private message(role: string, text: string): void {
    this.item('message', { role, content: [{ type: role === 'user' ? 'input_text' : 'output_text', text }] });
  }

  private respond(toolCalls: number): void {
    const { random } = this;
    // Older versions repeat the last count when a stream opens.
    if (this.random.chance(30)) this.count();
    if (this.random.chance(85)) {
      const text = this.text(WORDS, 150, 0.9);
      if (this.random.chance(55)) this.event('agent_reasoning', { text });
      const encrypted_content = excerpt(BASE64, random.logNormal(1100, 0.7), random);
      this.item('reasoning', { summary: [{ type: 'summary_text', text }], content: null, encrypted_content });
    }
    if (toolCalls === 0 || this.random.chance(65)) {
      const message = this.text(WORDS, 280, 0.8);
      this.event('agent_message', { message });
      this.message('assistant', message);
    }
    const answers = Array.from({ length: toolCalls }, () => (this.random.chance(18) ? this.patch() : this.command()));
    this.usage.tool_calls += toolCalls;
    this.bill(random.between(200, 6000), 128 * random.between(50, 1200), random.between(30, 1500));
    for (const answer of answers) answer();
  }

  /** Writes a call, and gives the function that writes its output. */
  private command(): () => void {
    const call_id = `call_${this.random.hex(24)}`;
    const cmd = `rg -n ${this.random.hex(6)} ${this.text(OUTPUT, 190, 1.1)}`;
    const [workdir, exit_code, text] = [this.cwd, Number(this.random.chance(6)), this.text(OUTPUT, 1500, 1.65)];
    const header = `Chunk ID: ${this.random.hex(6)}\nWall time: 0.0510 seconds\nProcess exited with code ${exit_code}`;
    const [name, input, output] = this.isOf2025
      ? ['shell', { command: ['bash', '-lc', cmd], workdir, timeout_ms: 120_000 }, wrapped(text, exit_code)]
      : ['exec_command', { cmd, workdir, yield_time_ms: 10_000 }, `${header}\nOutput:\n${text}`];
    this.item('function_call', { name, arguments: JSON.stringify(input), call_id });
    return () => this.item('function_call_output', { call_id, output });
  }

  private patch(): () => void {
    const call_id = `call_${this.random.hex(24)}`;
    const input = `*** Begin Patch\n*** Update File: src/${this.random.hex(6)}.ts\n${this.text(OUTPUT, 1400, 1.2)}`;
    this.item('custom_tool_call', { status: 'completed', call_id, name: 'apply_patch', input });
    const output = wrapped(this.text(OUTPUT, 1400, 1.55), 0);
    return () => this.item('custom_tool_call_output', { call_id, output });
  }

  private bill(fresh: number, cached: number, output: number): void {
    const { usage, total } = this;
    usage.calls++;
    usage.input += fresh;
    usage.cache_read += cached;
    usage.output += output;
    this.total = tokens(
      total.input_tokens + fresh + cached,
      total.cached_input_tokens + cached,
      total.output_tokens + output,
    );
    const last_token_usage = tokens(fresh + cached, cached, output);
    this.info = { total_token_usage: this.total, last_token_usage, model_context_window: WINDOW };
    this.count();
  }

  private count(): void {
    const window = (window_minutes: number) => ({
      used_percent: Math.min(99, this.lines.length >> 4),
      window_minutes,
      resets_at: Math.ceil(this.time / (60_000 * window_minutes)) * 60 * window_minutes,
    });
    const credits = { has_credits: false, unlimited: false, balance: null };
    const rate_limits = {
      limit_id: 'codex',
      primary: window(300),
      secondary: window(10_080),
      credits,
      plan_type: 'pro',
    };
    this.event('token_count', { info: this.info, rate_limits });
  }
}

/** The rollout of one session that begins at `at`. Adds what it used to `usage`. */
export function codexSession(at: number, random: Random, usage: Usage): Transcript[] {
  const { id, lines, time } = new Writer(random, usage, at);
  const start = new Date(at).toISOString().slice(0, 19).replaceAll(':', '-');
  return [{ path: `sessions/${start.slice(0, 10).replaceAll('-', '/')}/rollout-${start}-${id}.jsonl`, lines, time }];
}
