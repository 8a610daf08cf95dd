import { accessSync, constants } from 'node:fs';
import { constants as system } from 'node:os';
import { resolve } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { parseDuration } from '../base/duration.ts';
import { reasonOf, UserError } from '../base/errors.ts';
import { ownNamespace } from '../probes/process/process-table.ts';
import { parseWakeRequest, type WakeRequest } from '../wakes/request.ts';
import type { WakeView } from '../wakes/wake.ts';
import type { ClientFlags } from './kit/address.ts';
import { Client, RequestFailed } from './kit/client.ts';
import { printable } from './kit/terminal.ts';

type TextFlag =
  'timeout' | 'session' | 'agent' | 'below' | 'for' | 'belowGb' | 'path' | 'repo' | 'pr' | 'run' | 'queued';
type WaitFlags = ClientFlags & Partial<Record<TextFlag, string>> & { json?: boolean; label?: string[] };

const EXIT_CODES = { fired: 0, over: 3, cancelled: 4, abandoned: 4, timed_out: 124 };
const POLL_MS = 500;
/** If this process is killed outright, its session stops being parked after this long. */
const LEASE_SECONDS = 60;
/** Arming may have to ask both Prometheus and GitHub. */
const ARM_MS = 60_000;
const CANCEL_MS = 2000;

function number(text: string | undefined): number | undefined {
  return text === undefined ? undefined : /^[\d.]+(?:e[+-]?\d+)?$/i.test(text) ? Number(text) : Number.NaN;
}

function seconds(text: string | undefined): number | undefined {
  return text === undefined ? undefined : (parseDuration(text) ?? Number.NaN) / 1000;
}

function labelOf(pair: string): [string, string] {
  const [, name, value = ''] = /^([a-zA-Z_]\w*)=(.*)$/s.exec(pair) ?? [];
  if (name === undefined) throw new UserError('--label: expected NAME=VALUE, such as project=shop.');
  return [name, value];
}

function readablePath(given = '.'): string {
  try {
    accessSync(given, constants.R_OK);
    return resolve(given);
  } catch (error) {
    throw new UserError(`--path: cannot read ${printable(given)}: ${reasonOf(error)}.`);
  }
}

function requestOf(kind: string, name: string | undefined, flags: WaitFlags): WakeRequest {
  if (kind === 'load' && process.platform === 'win32') throw new UserError('wait load: Windows has no load average.');
  const fields = Object.entries({
    kind,
    name,
    below: number(flags.below),
    for_seconds: seconds(flags.for),
    below_gb: number(flags.belowGb),
    path: kind === 'disk' ? readablePath(flags.path) : undefined,
    repo: flags.repo,
    pr: number(flags.pr),
    run: number(flags.run),
    queued_seconds: seconds(flags.queued),
    labels: flags.label && Object.fromEntries(flags.label.map(labelOf)),
    timeout_seconds: seconds(flags.timeout),
    lease_seconds: LEASE_SECONDS,
    session: flags.session,
    agent: flags.agent,
    pid: process.pid,
    pid_namespace: ownNamespace(),
  });
  return parseWakeRequest(Object.fromEntries(fields.filter(([, value]) => value !== undefined)));
}

/** Keeps polling through a collector's restart. The collector decides the timeout, unless it is down at the deadline. */
async function outcomeOf(client: Client, armed: WakeView, timeoutMs: number): Promise<WakeView> {
  const deadline = performance.now() + timeoutMs;
  let wake = armed;
  while (wake.state === 'pending') {
    await delay(POLL_MS);
    try {
      wake = await client.json<WakeView>(`/api/v1/wakes/${armed.id}`);
    } catch (error) {
      if (!(error instanceof RequestFailed)) throw error;
      if (error.status === 404) throw new UserError('The collector has lost its state, and this wake with it.');
      if (error.status !== undefined && error.status < 500) throw error;
      const message = `Timed out waiting for ${armed.description}. ${error.message}`;
      if (performance.now() >= deadline) wake = { ...wake, state: 'timed_out', message };
    }
  }
  return wake;
}

function cancelOnSignal(client: Client, id: string): void {
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
    process.once(name, async () => {
      const signal = AbortSignal.timeout(CANCEL_MS);
      await client.text(`/api/v1/wakes/${id}`, { method: 'DELETE', signal }).catch(() => {});
      process.exit(128 + system.signals[name]);
    });
  }
}

export async function waitCommand(kind: string, name: string | undefined, flags: WaitFlags): Promise<void> {
  const request = requestOf(kind, name, flags);
  const client = new Client(flags);
  const body = JSON.stringify(request);
  const armed = await client.json<WakeView>('/api/v1/wakes', {
    method: 'POST',
    body,
    signal: AbortSignal.timeout(ARM_MS),
  });
  if (armed.state === 'pending') {
    cancelOnSignal(client, armed.id);
    const parked = armed.session === undefined ? '' : `, with session ${armed.session} parked`;
    if (!flags.json) process.stderr.write(`${printable(`Waiting for ${armed.description}${parked}.`)}\n`);
    if (request.kind === 'load' && request.for_seconds >= request.timeout_seconds) {
      process.stderr.write('This will time out first. Give a --timeout (default: 30m) that is longer than --for.\n');
    }
  }
  const wake = await outcomeOf(client, armed, request.timeout_seconds * 1000);
  const preface = wake.already && wake.state === 'fired' ? 'The condition already holds. ' : '';
  process.stdout.write(`${flags.json ? JSON.stringify(wake) : printable(preface + wake.message)}\n`);
  process.exitCode = wake.state === 'pending' ? 1 : EXIT_CODES[wake.state];
}
