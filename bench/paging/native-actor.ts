import type { ParkKind } from '../../src/events/event.ts';
import { Actor } from './actor.ts';
import { SECOND } from './timeline.ts';

const seconds = (duration?: number): number | undefined => duration && duration / SECOND;

/** A headless agent that reports in the native format. */
export class NativeActor extends Actor {
  readonly format = 'native';

  send(type: string, fields: object = {}): void {
    this.write('/var/log/agent/events.jsonl', { type, session: 'session', time: this.timestamp, ...fields });
  }

  boot(): void {
    this.send('session_started', { mode: 'headless', pid: 4242, expects_signal: true });
  }

  startTool(timeout?: number, command = this.newCommand()): string {
    const call = this.newId();
    this.send('model_call');
    this.send('tool_started', { call, tool: 'shell', detail: command, timeout_seconds: seconds(timeout) });
    return call;
  }

  endTool(call: string): void {
    this.send('tool_ended', { call, outcome: 'ok' });
  }

  failTool(call: string): void {
    this.send('tool_ended', { call, outcome: 'error' });
  }

  override print(call: string): void {
    super.print(call);
    this.send('tool_output', { call });
  }

  park(kind: ParkKind, deadline?: number): void {
    this.send('parked', { kind, deadline_seconds: seconds(deadline) });
  }

  retry(): void {
    this.send('model_retry');
  }

  /** Gives what to call when the person allows it. */
  askPermission(): () => void {
    this.send('input_requested', { kind: 'permission' });
    return () => this.send('input_resolved');
  }

  subagentStep(): void {
    this.send('model_call', { subagent: 'helper', role: 'subagent' });
  }

  protected writePrompt(): void {
    this.send('turn_started');
  }

  protected writeAnswer(): void {
    this.send('model_call');
    this.send('turn_ended', { outcome: 'completed' });
  }

  protected writeInterrupt(): void {
    this.send('session_ended', { outcome: 'interrupted' });
  }

  protected writeFailure(): void {
    this.send('turn_ended', { outcome: 'failed' });
  }
}
