// Every user of a host has the same default address, so the program that answers there may be somebody else's.
import type { ClientRequest } from 'node:http';
import type { Socket } from 'node:net';
import { isLoopback, OWN_UID, peers } from '../../probes/process/peer.ts';

/** Ids below this are root's and those of services, which only root can set up. A shared collector runs as one. */
const FIRST_PERSONAL_UID = process.platform === 'darwin' ? 500 : 1000;

export class HeldByStranger extends Error {
  override readonly name = 'HeldByStranger';
}

function isTrusted(uid: number): boolean {
  return uid === OWN_UID || uid < FIRST_PERSONAL_UID || String(uid) === process.env.SUDO_UID;
}

/** A token or a certificate shows that the user means this very collector, whoever runs it. */
export function isChosen({ protocol }: URL, tokenFile: string | undefined): boolean {
  return protocol === 'https:' || tokenFile !== undefined;
}

/** Sends the request, unless another person's program holds its port. It then fails, with not a byte sent. */
export function endUnlessStranger(request: ClientRequest, body: Uint8Array | string | undefined): void {
  const send = async (socket: Socket): Promise<void> => {
    const users = isLoopback(socket.remoteAddress) && !request.reusedSocket ? await peers.serverUsers(socket) : [];
    if (users?.every(isTrusted)) request.end(body);
    else request.destroy(new HeldByStranger());
  };
  request.once('socket', (socket) => {
    if (socket.connecting) socket.once('connect', () => send(socket));
    else void send(socket);
  });
}
