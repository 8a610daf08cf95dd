import { Actor } from './actor.ts';

const THREAD = '01111111-2222-7333-8444-555555555555';
const ROLLOUT = `/home/dev/.codex/sessions/2026/03/02/rollout-2026-03-02T09-00-00-${THREAD}.jsonl`;

/** Codex in a terminal, with no hooks: a rollout file and a writer lock. */
export class CodexActor extends Actor {
  readonly format = 'codex';
  private turn?: string;

  boot(): void {
    this.row('session_meta', { id: THREAD, source: 'cli', cli_version: '0.177.3' });
  }

  startTool(timeout?: number): string {
    return this.useTool('shell_command', { command: 'make', timeout_ms: timeout });
  }

  endTool(call: string): void {
    this.row('response_item', { type: 'function_call_output', call_id: call, output: 'Exit code: 0' });
  }

  useTool(name: string, input: object): string {
    const call = this.newId();
    this.row('response_item', { type: 'function_call', call_id: call, name, arguments: JSON.stringify(input) });
    return call;
  }

  protected writePrompt(): void {
    this.turn = this.newId();
    this.event('task_started');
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

  private event(type: string, fields: object = {}): void {
    this.row('event_msg', { type, turn_id: this.turn, ...fields });
  }

  private row(type: string, payload: object): void {
    this.write(ROLLOUT, { timestamp: this.timestamp, ordinal: this.writes.length, type, payload });
  }
}
