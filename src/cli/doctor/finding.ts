import type { Runtime } from '../../config/runtime.ts';
import type { Client } from '../kit/client.ts';

/** A fault means that stalls can be missed. A warning costs some detail, and a note is only an offer. */
export type Level = 'ok' | 'note' | 'warning' | 'fault';

/** What one check concludes. It names files, models and places, and never quotes an agent. */
export interface Remark {
  level: Level;
  message: string;
  fix?: string;
}

export type Finding = Remark & { subject: string };

export interface Setting extends Pick<Runtime, 'config' | 'home' | 'env'> {
  /** Epoch milliseconds. */
  now: number;
  client: Client;
  /** The user named its address, so no answer is a fault. */
  isCollectorExpected: boolean;
  /** In bytes. */
  onProgress?(done: number, total: number): void;
}

export const ok = (message: string): Remark => ({ level: 'ok', message });
export const note = (message: string, fix?: string): Remark => ({ level: 'note', message, fix });
export const warning = (message: string, fix: string): Remark => ({ level: 'warning', message, fix });
export const fault = (message: string, fix: string): Remark => ({ level: 'fault', message, fix });

const MAX_LISTED = 5;

export function listed(names: string[]): string {
  const rest = names.length - MAX_LISTED;
  return names.slice(0, MAX_LISTED).join(', ') + (rest > 0 ? ` and ${rest} more` : '');
}
