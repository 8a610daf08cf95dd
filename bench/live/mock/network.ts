// How an agent reaches the mock model: plain HTTP, TLS that offers HTTP/2, or TLS through a proxy.
import { readFileSync } from 'node:fs';
import { createServer, type IncomingHttpHeaders, type OutgoingHttpHeaders, type Server } from 'node:http';
import { createSecureServer, type Http2SecureServer } from 'node:http2';
import { connect } from 'node:net';
import type { Readable, Writable } from 'node:stream';
import { json } from 'node:stream/consumers';
import { type Env, note, PORTS, run } from '../machine.ts';
import type { Has } from '../options.ts';
import type { MockModel } from './model.ts';
import { serveWebSocket } from './websocket.ts';

/** Agents bypass a proxy for loopback addresses, so the model gets a name that only the proxy knows. */
const PROXIED_HOST = 'model.test';
const CA = '/tmp/ca.pem';

/** What HTTP/1.1 and HTTP/2 have in common. */
type Request = Readable & { url?: string; headers: IncomingHttpHeaders };
type Response = Writable & {
  headersSent: boolean;
  writeHead(status: number, headers: OutgoingHttpHeaders): unknown;
  flushHeaders?(): void;
};

async function serve(model: MockModel, request: Request, response: Response): Promise<void> {
  let isClosed = false;
  response.on('close', () => {
    isClosed = true;
    if (!response.writableEnded) note({ hungUp: request.url });
  });
  // A request that is not a model call may have no body.
  const body = await json(request).catch(() => ({}));
  if (isClosed) return;
  function send(events: string): void {
    if (!response.headersSent) {
      response.writeHead(200, { 'content-type': 'text/event-stream' });
      response.flushHeaders?.();
    }
    if (events) response.write(events);
  }
  await model.handle(
    { url: request.url ?? '', headers: request.headers, body },
    {
      send,
      end(events) {
        send(events);
        response.end();
      },
      json(status, value, headers) {
        response.writeHead(status, { 'content-type': 'application/json', ...headers });
        response.end(JSON.stringify(value));
      },
      isClosed: () => isClosed,
    },
  );
}

function createTlsServer(has: Has): Http2SecureServer {
  const issue = (flags: string): string =>
    run('openssl', `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 ${flags}`.split(/\s+/));
  issue(`-subj /CN=mock-ca -keyout /tmp/ca.key -out ${CA}`);
  issue(`-subj /CN=mock -CA ${CA} -CAkey /tmp/ca.key -keyout /tmp/tls.key -out /tmp/tls.pem
    -addext subjectAltName=IP:127.0.0.1,DNS:${PROXIED_HOST} -addext basicConstraints=CA:FALSE`);
  const [key, cert] = [readFileSync('/tmp/tls.key'), readFileSync('/tmp/tls.pem')];
  return createSecureServer({ key, cert, allowHTTP1: true }).on('session', (session) => {
    if (has('h2ping')) setInterval(() => session.destroyed || session.ping(() => {}), 3000);
  });
}

/** A CONNECT proxy that leads only to the mock. */
function startProxy(): Env {
  createServer((_, response) => response.writeHead(403).end())
    .on('connect', (request, socket) => {
      socket.on('error', () => {});
      if (request.url !== `${PROXIED_HOST}:${PORTS.model}`) return void socket.end('HTTP/1.1 403 Forbidden\r\n\r\n');
      const upstream = connect(PORTS.model, '127.0.0.1', () => {
        socket.write('HTTP/1.1 200 OK\r\n\r\n');
        socket.pipe(upstream).pipe(socket);
      }).on('error', () => socket.destroy());
    })
    .listen(PORTS.proxy, '127.0.0.1');
  const url = `http://127.0.0.1:${PORTS.proxy}`;
  return { HTTPS_PROXY: url, https_proxy: url };
}

/** Returns the model's address, and the variables that an agent needs to reach it. */
export function startNetwork(model: MockModel, has: Has): { url: string; env: Env } {
  const isTls = has('tls') || has('proxy');
  const server: Server | Http2SecureServer = isTls ? createTlsServer(has) : createServer();
  // Only the agent may end a silent call or an idle connection.
  Object.assign(server, { requestTimeout: 0, keepAliveTimeout: 400_000 });
  server.on('request', (request: Request, response: Response) => serve(model, request, response));
  server.on('upgrade', (request, socket) => serveWebSocket(model, request, socket));
  server.listen(PORTS.model, '127.0.0.1');
  return {
    url: `${isTls ? 'https' : 'http'}://${has('proxy') ? PROXIED_HOST : '127.0.0.1'}:${PORTS.model}`,
    env: {
      ...(isTls && { NODE_EXTRA_CA_CERTS: CA, SSL_CERT_FILE: CA, CODEX_CA_CERTIFICATE: CA }),
      ...(has('proxy') && startProxy()),
    },
  };
}
