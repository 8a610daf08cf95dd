// What a person or a script does to an agent: in a tmux pane, or to a headless process.
import { spawn } from 'node:child_process';
import { setTimeout as delay } from 'node:timers/promises';
import type { Driver } from './drivers/driver.ts';
import { type Env, note, openOutput, run, until } from './machine.ts';
import type { Has } from './options.ts';

/** An agent that is starting or busy can drop a key, so one that had no effect is pressed again after this. */
const REPEAT_MS = 5000;

export interface User {
  /** Starts the agent with a prompt, and waits until `isSent`. */
  start(prompt: string, isSent: () => boolean): Promise<void>;
  awaitApprovalPrompt(): Promise<void>;
  approve(isRunning: () => boolean): Promise<void>;
  suspend(): Promise<void> | void;
  interrupt(): void;
  close(): void;
  kill(): void;
  screen(): string;
}

function throttled(action: () => void): () => void {
  let last = 0;
  return () => {
    if (Date.now() - last < REPEAT_MS) return;
    last = Date.now();
    action();
  };
}

export class TerminalUser implements User {
  private readonly pane: string;

  constructor(
    private readonly driver: Driver,
    private readonly env: Env,
    private readonly has: Has,
  ) {
    this.pane = this.tmux('new-session', '-d', '-x', '120', '-y', '40', '-P', '-F', '#{pane_id}', 'bash');
    // Keeps tmux alive when the agent's pane is closed.
    this.tmux('new-window', '-d', 'bash');
  }

  async start(prompt: string, isSent: () => boolean): Promise<void> {
    const { command, ready, dialog } = this.driver.tui;
    await until('the shell', () => this.screen().endsWith('$'));
    this.press(command(this.has), 'Enter');
    const dismiss = throttled(() => this.press('Escape'));
    const type = throttled(() => this.press('-l', prompt));
    const submit = throttled(() => this.press('Enter'));
    await until('a model request', () => {
      const screen = this.screen();
      if (isSent()) return true;
      if (dialog?.test(screen)) dismiss();
      else if (screen.includes(prompt)) submit();
      else if (ready.test(screen)) type();
      return false;
    });
  }

  awaitApprovalPrompt(): Promise<void> {
    return until('the approval prompt', () => this.isAsking());
  }

  async approve(isRunning: () => boolean): Promise<void> {
    await this.awaitApprovalPrompt();
    // The time that a person takes to read it, in which the collector can see the prompt open.
    await delay(2000);
    const answer = throttled(() => this.press(this.driver.tui.approveKey));
    await until('the command to run', () => {
      if (isRunning()) return true;
      if (this.isAsking()) answer();
      return false;
    });
  }

  async suspend(): Promise<void> {
    for (let left = this.driver.tui.suspendPresses ?? 1; left > 0; left--) {
      this.press('C-z');
      await delay(300);
    }
    await until('the job to stop', () => /^T/m.test(run('ps', ['-o', 'state=', '-t', this.show('pane_tty')])));
  }

  interrupt(): void {
    this.press('Escape');
  }

  close(): void {
    this.tmux('kill-pane', '-t', this.pane);
  }

  kill(): void {
    const foregroundGroup = Number(run('ps', ['-o', 'tpgid=', '-p', this.show('pane_pid')]));
    process.kill(-foregroundGroup, 'SIGKILL');
  }

  screen(): string {
    try {
      return this.tmux('capture-pane', '-p', '-t', this.pane);
    } catch {
      return '(the pane is closed)';
    }
  }

  private isAsking(): boolean {
    return this.driver.tui.asks.test(this.screen());
  }

  private press(...keys: string[]): void {
    this.tmux('send-keys', '-t', this.pane, ...keys);
  }

  private show(variable: string): string {
    return this.tmux('display', '-p', '-t', this.pane, `#{${variable}}`);
  }

  private tmux(...args: string[]): string {
    return run('tmux', ['-u', ...args], this.env);
  }
}

export class HeadlessUser implements User {
  private pid?: number;

  constructor(
    private readonly driver: Driver,
    private readonly env: Env,
  ) {}

  start(prompt: string, isSent: () => boolean): Promise<void> {
    const [command, ...args] = this.driver.headless(prompt);
    const output = openOutput('agent.log');
    const child = spawn(command, args, { env: this.env, detached: true, stdio: ['ignore', output, output] });
    this.pid = child.on('exit', (code, signal) => note({ exited: code ?? signal })).pid;
    return until('a model request', isSent);
  }

  async awaitApprovalPrompt(): Promise<void> {
    throw new Error('A headless agent asks for no approval');
  }

  /** Its flags have allowed the command. */
  approve(isRunning: () => boolean): Promise<void> {
    return until('the command to run', isRunning);
  }

  suspend = (): void => this.signal('SIGSTOP');
  interrupt = (): void => this.signal('SIGINT');
  close = (): void => this.signal('SIGHUP');
  kill = (): void => this.signal('SIGKILL');
  screen = (): string => '';

  private signal(signal: NodeJS.Signals): void {
    if (this.pid === undefined) throw new Error('The agent has not started');
    process.kill(-this.pid, signal);
  }
}
