import { Actor } from './actor.ts';
import { SECOND } from './timeline.ts';

const SESSION = '11111111-2222-4333-8444-555555555555';
const PID = 4242;
const FOLDER = `/home/dev/.claude/projects/-home-dev-shop/${SESSION}`;
const REGISTRY = `/home/dev/.claude/sessions/${PID}.json`;
const NOTICE = '<task-notification><task-id>task</task-id><status>completed</status></task-notification>';
const USAGE = { input_tokens: 10, output_tokens: 100 };

/** Claude Code in a terminal, with no hooks: a transcript and a registry entry. */
export class ClaudeActor extends Actor {
  readonly format = 'claude-code';
  protected readonly version: string = '2.1.238';
  private readonly startedAt = this.now;

  boot(): void {
    this.register('idle');
  }

  startTool(timeout?: number, command = this.newCommand()): string {
    const call = this.useTool('Bash', { command, timeout });
    this.row('call-started', { toolUseId: call, name: 'Bash' });
    return call;
  }

  endTool(call: string, toolUseResult?: object): void {
    this.row('user', { message: { content: [{ type: 'tool_result', tool_use_id: call }] }, toolUseResult });
    this.request();
  }

  failTool(call: string): void {
    this.row('user', { message: { content: [{ type: 'tool_result', tool_use_id: call, is_error: true }] } });
    this.request();
  }

  /** Text from the model, with a tool call to come. */
  comment(): void {
    this.respond({ type: 'text', text: 'Next, the tests.' }, 'tool_use');
  }

  /** In a terminal, a retry is only one request after another. */
  retry(): void {
    this.request();
  }

  /** The response that asks stays out of the transcript until the person allows it. */
  askPermission(): () => void {
    this.register('waiting', 'permission prompt');
    return () => this.register('busy');
  }

  subagentStep(): void {
    const message = { id: this.newId(), model: 'claude-haiku-4-5', content: [], usage: USAGE };
    this.row('assistant', { agentId: 'helper', isSidechain: true, message }, `${FOLDER}/subagents/agent-helper.jsonl`);
  }

  scheduleWakeup(at: number): void {
    this.endTool(this.useTool('ScheduleWakeup', {}), { scheduledFor: at });
  }

  scheduleCron(at: number): void {
    this.endTool(this.useTool('CronCreate', {}), { id: 'job', recurring: false, nextFireAt: at });
  }

  startBackgroundShell(): void {
    this.endTool(this.startTool(), { backgroundTaskId: 'task' });
  }

  startMonitor(): void {
    this.endTool(this.useTool('Monitor', {}), { taskId: 'monitor', timeoutMs: 0, persistent: true });
  }

  /** The background shell ends, and its notice joins the queue of prompts. */
  queueNotice(): void {
    this.row('queue-operation', { operation: 'enqueue', content: NOTICE });
  }

  wakeOnSchedule(): void {
    this.wake('scheduled', 'Carry on.');
  }

  wakeOnTaskEnd(): void {
    this.row('queue-operation', { operation: 'dequeue' });
    this.wake('task', NOTICE);
  }

  hitUsageLimit(resetsAt: number): void {
    this.writeFailure({ error: 'rate_limit', quotaLimits: { status: 'rejected', resetsAt: resetsAt / SECOND } });
  }

  override exit(): void {
    this.write(REGISTRY);
    super.exit();
  }

  protected writePrompt(turnOrigin = 'human', content = 'Fix the build.'): void {
    this.register('busy');
    this.row('user', { turnOrigin, promptId: this.newId(), permissionMode: 'default', message: { content } });
    this.request();
  }

  protected writeAnswer(): void {
    this.respond({ type: 'text', text: 'Done.' }, 'end_turn');
    this.register('idle');
  }

  protected writeInterrupt(): void {
    this.row('user', { message: { content: '[Request interrupted by user]' } });
    this.register('idle');
  }

  protected writeFailure(fields: object = { error: 'invalid_request' }): void {
    this.row('assistant', { isApiErrorMessage: true, message: { model: '<synthetic>', content: [] }, ...fields });
    this.register('idle');
  }

  private wake(origin: string, text: string): void {
    this.endRest();
    this.writePrompt(origin, text);
  }

  private useTool(name: string, input: object): string {
    const id = this.newId();
    this.respond({ type: 'tool_use', id, name, input }, 'tool_use');
    return id;
  }

  protected respond(block: object, stop_reason: string | null): void {
    const message = { id: this.newId(), model: 'claude-sonnet-4-5', content: [block], stop_reason, usage: USAGE };
    this.row('assistant', { message });
  }

  private request(): void {
    this.row('api-request', { id: this.newId(), querySource: 'repl_main_thread' });
  }

  protected row(type: string, fields: object, path = `${FOLDER}.jsonl`): void {
    const { version, timestamp } = this;
    this.write(path, {
      type,
      sessionId: SESSION,
      uuid: this.newId(),
      timestamp,
      version,
      entrypoint: 'cli',
      ...fields,
    });
  }

  protected register(status: string, waitingFor?: string): void {
    const { startedAt, now: updatedAt } = this;
    this.write(REGISTRY, { pid: PID, sessionId: SESSION, entrypoint: 'cli', startedAt, updatedAt, status, waitingFor });
  }
}

/** The same, where only the transcript can be read. */
export class UnregisteredClaudeActor extends ClaudeActor {
  protected override register(): void {}
}

/** A version with no registry, no stop reasons, and no row for a request or for a tool that begins to run. */
export class OlderClaudeActor extends UnregisteredClaudeActor {
  protected override readonly version = '2.0.76';

  protected override respond(block: object): void {
    super.respond(block, null);
  }

  protected override row(type: string, fields: object, path?: string): void {
    if (type !== 'api-request' && type !== 'call-started') super.row(type, fields, path);
  }
}
