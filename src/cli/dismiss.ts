import { UserError } from '../base/errors.ts';
import type { ClientFlags } from './kit/address.ts';
import { Client } from './kit/client.ts';
import { printable } from './kit/terminal.ts';

export async function dismissCommand(session: string, flags: ClientFlags & { agent?: string }): Promise<void> {
  if (/^\.{0,2}$/.test(session)) throw new UserError("Give a session's id, or the start of one.");
  const query = flags.agent === undefined ? '' : `?agent=${encodeURIComponent(flags.agent)}`;
  const path = `/api/v1/sessions/${encodeURIComponent(session)}/dismiss${query}`;
  const { id, agent } = await new Client(flags).json<{ id: string; agent: string }>(path, { method: 'POST' });
  process.stdout.write(`${printable(`Dismissed ${id} (${agent}). New work in it will bring it back.`)}\n`);
}
