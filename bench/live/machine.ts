// The machine as a trial sees it from inside the sandbox.
import { execFileSync } from 'node:child_process';
import { appendFileSync, mkdirSync, openSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';

export const HOME = '/home/dev';
export const PROJECT = `${HOME}/shop`;
export const OUT = '/mnt/out';
export const PRODUCT = '/mnt/product';
export const SYSTEM_PATH = '/mnt/bin:/usr/bin:/bin';
/** Fixed, since each trial has a network of its own. */
export const PORTS = { model: 19650, metrics: 19651, mcp: 19652, otlp: 19653, proxy: 19654 };

const WAIT_LIMIT_MS = 120_000;

export type Env = Record<string, string>;

export const USER_ENV: Env = {
  HOME,
  USER: 'dev',
  PATH: `/mnt/cli/node_modules/.bin:${SYSTEM_PATH}`,
  TERM: 'xterm-256color',
  LANG: 'C.UTF-8',
  SHELL: '/bin/bash',
};

export function run(command: string, args: string[], env = USER_ENV): string {
  return execFileSync(command, args, { env, encoding: 'utf8', stdio: ['ignore', 'pipe', 'pipe'] }).trim();
}

export function write(path: string, content: string | object): void {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, typeof content === 'string' ? content : JSON.stringify(content));
}

export const openOutput = (name: string): number => openSync(`${OUT}/${name}`, 'w');

export function note(entry: object): void {
  appendFileSync(`${OUT}/timeline.jsonl`, `${JSON.stringify({ at: Date.now(), ...entry })}\n`);
}

export async function until(what: string, holds: () => unknown): Promise<void> {
  for (const end = Date.now() + WAIT_LIMIT_MS; Date.now() < end; await delay(500)) {
    if (await holds()) return note({ saw: what });
  }
  throw new Error(`Gave up waiting for ${what}`);
}
