// All that the benchmark knows of one agent: how to set it up and drive it, and the model API that it calls.
import type { IncomingHttpHeaders } from 'node:http';
import type { Env } from '../machine.ts';
import type { Has } from '../options.ts';

export interface Driver extends ModelApi {
  npm: { name: string; version: string };
  /** Writes its smallest configuration, with no hooks, and returns the variables that it needs. */
  configure(setting: { url: string; has: Has; noise?: Noise }): Env;
  headless(prompt: string): [command: string, ...args: string[]];
  tui: {
    command(has: Has): string;
    /** The screen once it takes a prompt. */
    ready: RegExp;
    /** A dialog at start-up, which Escape closes. */
    dialog?: RegExp;
    /** The screen while it asks to run a command. */
    asks: RegExp;
    approveKey: string;
    /** How often Ctrl-Z must be pressed. Default: once. */
    suspendPresses?: number;
  };
}

/** The addresses of an MCP server and a telemetry sink. */
export interface Noise {
  mcp: string;
  otlp: string;
}

export interface ModelRequest<Body = unknown> {
  url: string;
  headers: IncomingHttpHeaders;
  body: Body;
}

export interface ModelApi<Body = unknown> {
  /** A side call is one for a title, a suggestion or routing. Undefined if it is no model call. */
  kindOf(request: ModelRequest<Body>): 'turn' | 'side' | undefined;
  wire(request: ModelRequest<Body>, id: string, asksApproval: boolean): Wire;
}

/** The pieces of one response, as server-sent events. The situation decides when each is sent. */
export interface Wire {
  start: string;
  ping: string;
  openText: string;
  text(delta: string): string;
  endText(whole: string): string;
  /** Absent where a tool call comes whole. */
  toolInput?: { open: string; piece(delta: string): string };
  /** A call of the shell tool, and the response's end. */
  shell(command: string, needsTty: boolean): string;
  /** The command is still running, and `shell` waits for it again. */
  isPolling?: boolean;
  /** Text that satisfies any of the agent's side calls. */
  sideAnswer: string;
  /** The response's body, if the request asked for no stream. */
  unstreamed?(text: string): object | undefined;
  statuses: { overloaded: number; retryAfter: number };
  error(status: number): object;
}

export const sse = (type: string, data: object): string =>
  `event: ${type}\ndata: ${JSON.stringify({ type, ...data })}\n\n`;
