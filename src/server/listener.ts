// The HTTP or HTTPS server itself: its time-outs, its certificate, and starting and stopping it.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, type Server } from 'node:http';
import type { Server as SecureServer } from 'node:https';
import { type AddressInfo, isIPv6 } from 'node:net';
import { reasonOf, UserError } from '../base/errors.ts';
import type { Config } from '../config/schema.ts';
import type { ListenAddress } from '../config/values.ts';

/** How long requests under way may take to finish when the collector stops. */
const DRAIN_MS = 2000;
const TIMEOUTS = { headersTimeout: 10_000, requestTimeout: 30_000, connectionsCheckingInterval: 2000 };
/** For a client that stops reading its answer, which the other time-outs do not cover. */
const SILENT_SOCKET_MS = 120_000;

export interface Certificate {
  cert: Buffer;
  key: Buffer;
}

function readPem(key: string, file: string): Buffer {
  try {
    return readFileSync(file);
  } catch (error) {
    throw new UserError(`tls.${key}: cannot read ${file}: ${reasonOf(error)}.`);
  }
}

/** Throws `UserError` unless the two files make a pair. */
export async function readCertificate({ tls }: Config): Promise<Certificate | undefined> {
  if (!tls) return undefined;
  const certificate = { cert: readPem('cert_file', tls.cert_file), key: readPem('key_file', tls.key_file) };
  try {
    (await import('node:tls')).createSecureContext(certificate);
    return certificate;
  } catch (error) {
    throw new UserError(`tls: expected a PEM certificate and its unencrypted key (${reasonOf(error)}).`);
  }
}

export async function newServer(certificate: Certificate | undefined): Promise<Server> {
  if (!certificate) return createServer(TIMEOUTS).setTimeout(SILENT_SOCKET_MS);
  const options = { ...TIMEOUTS, ...certificate, handshakeTimeout: TIMEOUTS.headersTimeout };
  return (await import('node:https')).createServer(options).setTimeout(SILENT_SOCKET_MS);
}

/** For connections from now on, to a server that began with a certificate. */
export function useCertificate(server: Server, certificate: Certificate): void {
  (server as SecureServer).setSecureContext(certificate);
}

function hostAndPort({ host, port }: ListenAddress): string {
  return `${isIPv6(host) ? `[${host}]` : host}:${port}`;
}

/** Where this host reaches a collector with this config. */
export function urlOf({ listen: { host, port }, tls }: Pick<Config, 'listen' | 'tls'>): string {
  const address = hostAndPort({ host: host === '0.0.0.0' || host === '::' ? '127.0.0.1' : host, port });
  return `${tls ? 'https' : 'http'}://${address}`;
}

export async function listen(server: Server, { listen: address, tls }: Config): Promise<string> {
  try {
    await once(server.listen(address.port, address.host), 'listening');
  } catch (error) {
    const isTaken = (error as NodeJS.ErrnoException).code === 'EADDRINUSE';
    const cause = isTaken
      ? 'the port is already in use. Stop what is using it, or choose'
      : `${reasonOf(error)}. Choose`;
    throw new UserError(`Cannot listen on ${hostAndPort(address)}: ${cause} another address with --listen HOST:PORT.`);
  }
  return urlOf({ listen: { ...address, port: (server.address() as AddressInfo).port }, tls });
}

export async function close(server: Server): Promise<void> {
  const deadline = setTimeout(() => server.closeAllConnections(), DRAIN_MS);
  await new Promise((resolve) => server.close(resolve));
  clearTimeout(deadline);
}
