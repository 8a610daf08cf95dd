// Just enough WebSocket (RFC 6455) for a model API: each text frame is a request or an event, and the server pings.
import { createHash } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import type { Duplex } from 'node:stream';
import type { Reply } from './call.ts';
import type { MockModel } from './model.ts';

const HANDSHAKE_GUID = '258EAFA5-E914-47DA-95CA-C5AB0DC85B11';
const [FINAL, TEXT, PING] = [0x80, 1, 9];
const PING_INTERVAL_MS = 20_000;

/** For a payload under 64 KiB. */
function frame(opcode: number, payload: Buffer): Buffer {
  const { length } = payload;
  const size = length < 126 ? [length] : [126, length >> 8, length & 255];
  return Buffer.concat([Buffer.from([FINAL | opcode, ...size]), payload]);
}

/** The client's first frame, unmasked, once all of it has arrived. */
function firstFrame(bytes: Buffer): { opcode: number; payload: Buffer; end: number } | undefined {
  if (bytes.length < 2) return undefined;
  let length = bytes.readUInt8(1) & 127;
  const maskAt = { 126: 4, 127: 10 }[length] ?? 2;
  const start = maskAt + 4;
  if (bytes.length < start) return undefined;
  if (length === 126) length = bytes.readUInt16BE(2);
  else if (length === 127) length = Number(bytes.readBigUInt64BE(2));
  const end = start + length;
  if (bytes.length < end) return undefined;
  const payload = bytes.subarray(start, end).map((byte, index) => byte ^ bytes.readUInt8(maskAt + (index % 4)));
  return { opcode: bytes.readUInt8(0) & 15, payload: Buffer.from(payload), end };
}

export function serveWebSocket(model: MockModel, { url = '', headers }: IncomingMessage, socket: Duplex): void {
  const accept = createHash('sha1').update(`${headers['sec-websocket-key']}${HANDSHAKE_GUID}`).digest('base64');
  socket.write(
    `HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Accept: ${accept}\r\n\r\n`,
  );
  function send(events: string): void {
    for (const [, event = ''] of events.matchAll(/^data: (.*)$/gm)) socket.write(frame(TEXT, Buffer.from(event)));
  }
  const reply: Reply = {
    send,
    end: send,
    json() {
      throw new Error('This situation needs an HTTP status, which a WebSocket cannot give');
    },
    isClosed: () => socket.destroyed,
  };
  const pinger = setInterval(() => socket.write(frame(PING, Buffer.from([1, 2, 3, 4]))), PING_INTERVAL_MS);
  let held = Buffer.alloc(0);
  socket
    .on('error', () => {})
    .on('end', () => socket.destroy())
    .on('close', () => clearInterval(pinger))
    .on('data', (data: Buffer) => {
      held = Buffer.concat([held, data]);
      for (let next = firstFrame(held); next; next = firstFrame(held)) {
        held = held.subarray(next.end);
        if (next.opcode === TEXT) model.handle({ url, headers, body: JSON.parse(next.payload.toString()) }, reply);
      }
    });
}
