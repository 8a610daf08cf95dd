import { Actor } from './actor.ts';

const THREAD = '01111111-2222-7333-8444-555555555555';
const ROLLOUT = `/home/dev/.codex/sessions/2026/03/02/rollout-2026-03-02T09-00-00-${THREAD}.jsonl`;

/** Codex in a terminal, with no hooks: a rollout file and a writer lock. */
export class CodexActor extends Actor {
  readonly format = 'codex';
  protected readonly version: string = '0.177.3';
  private turn?: string;

  boot(): void {
    this.row('session_meta', { id: THREAD, source: 'cli', cli_version: this.version });
  }

  startTool(timeout?: number, command = this.newCommand()): string {
    return this.useTool('shell_command', { command, timeout_ms: timeout });
  }

  endTool(call: string, exitCode = 0): void {
    this.row('response_item', { type: 'function_call_output', call_id: call, output: `Exit code: ${exitCode}` });
  }

  failTool(call: string): void {
    this.endTool(call, 1);
  }

  /** Asks to leave the sandbox. Nothing is written when the person answers. */
  startEscalatedTool(timeout?: number): string {
    const input = { command: this.newCommand(), timeout_ms: timeout, sandbox_permissions: 'require_escalated' };
    return this.useTool('shell_command', input);
  }

  /** Text from the model, with more to come. */
  comment(): void {
    this.event('agent_message', { message: 'Next, the tests.', phase: 'commentary' });
  }

  useTool(name: string, input: object): string {
    const call = this.newId();
    this.row('response_item', { type: 'function_call', call_id: call, name, arguments: JSON.stringify(input) });
    return call;
  }

  protected writePrompt(): void {
    this.turn = this.newId();
    this.event('task_started');
    this.writeContext();
  }

  protected writeAnswer(): void {
    this.event('task_complete');
  }

  protected writeInterrupt(): void {
    this.event('turn_aborted', { reason: 'interrupted' });
  }

  protected writeFailure(): void {
    this.event('task_complete', { error: { codex_error_info: 'other' } });
  }

  protected writeContext(): void {
    const sandbox_policy = { type: 'workspace-write' };
    this.row('turn_context', { turn_id: this.turn, approval_policy: 'on-request', sandbox_policy });
  }

  protected event(type: string, fields: object = {}): void {
    this.row('event_msg', { type, turn_id: this.turn, ...fields });
  }

  private row(type: string, payload: object): void {
    this.write(ROLLOUT, { timestamp: this.timestamp, ordinal: this.writes.length, type, payload });
  }
}

/** A version that marks neither the start nor the end of a turn. */
export class OlderCodexActor extends CodexActor {
  protected override readonly version = '0.92.0';

  override comment(): void {
    this.event('agent_message', { message: 'Next, the tests.' });
  }

  protected override writePrompt(): void {
    this.event('user_message', { message: 'Fix the build.' });
    this.writeContext();
  }

  protected override writeAnswer(): void {
    this.event('agent_message', { message: 'Done.' });
  }
}
