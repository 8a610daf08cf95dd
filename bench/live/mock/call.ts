import type { Wire } from '../drivers/driver.ts';

/** The way back to the agent for one model call, over HTTP or WebSocket. */
export interface Reply {
  /** Sends server-sent events. */
  send(events: string): void;
  end(events: string): void;
  json(status: number, body: object, headers?: Record<string, string>): void;
  isClosed(): boolean;
}

export interface Call extends Reply {
  wire: Wire;
  /** Counts the calls of a session's turn, from 1. */
  number: number;
  fail(status: number, headers?: Record<string, string>): void;
}

export type Answer = (call: Call) => Promise<void> | void;

export function say({ end, wire }: Pick<Call, 'end' | 'wire'>, text: string): void {
  end(wire.start + wire.openText + wire.text(text) + wire.endText(text));
}
