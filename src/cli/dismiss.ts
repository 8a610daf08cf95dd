import type { ClientFlags } from './kit/address.ts';
import { Client, sessionPath } from './kit/client.ts';
import { printable } from './kit/terminal.ts';

export async function dismissCommand(session: string, flags: ClientFlags & { agent?: string }): Promise<void> {
  const path = sessionPath(session, flags.agent, '/dismiss');
  const { id, agent } = await new Client(flags).json<{ id: string; agent: string }>(path, { method: 'POST' });
  process.stdout.write(`${printable(`Dismissed ${id} (${agent}). New work in it will bring it back.`)}\n`);
}
