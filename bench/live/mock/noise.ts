// Other traffic of the agent's process, which goes on through a hang: an MCP server that pings, and a telemetry sink.
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { text } from 'node:stream/consumers';
import type { Noise } from '../drivers/driver.ts';
import { PORTS } from '../machine.ts';

const JSON_TYPE = { 'content-type': 'application/json' };

async function serveMcp(request: IncomingMessage, response: ServerResponse): Promise<unknown> {
  if (request.url !== '/mcp') return response.writeHead(404).end();
  if (request.method === 'GET') {
    response.writeHead(200, { 'content-type': 'text/event-stream' }).flushHeaders();
    return setInterval(() => response.write(': keep-alive\n\n'), 3000);
  }
  const { id, method, params } = JSON.parse((await text(request).catch(() => '')) || '{}');
  if (id === undefined) return response.writeHead(202).end();
  const serverInfo = { name: 'notes', version: '1' };
  const answers: Record<string, object> = {
    initialize: { result: { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo } },
    'tools/list': { result: { tools: [] } },
  };
  const answer = answers[method] ?? { error: { code: -32601, message: 'No such method' } };
  response.writeHead(200, { ...JSON_TYPE, 'mcp-session-id': 'one' });
  return response.end(JSON.stringify({ jsonrpc: '2.0', id, ...answer }));
}

export function startNoise(): Noise {
  createServer(serveMcp).listen(PORTS.mcp, '127.0.0.1');
  createServer((request, response) => {
    request.resume().on('end', () => response.writeHead(200, JSON_TYPE).end('{}'));
  }).listen(PORTS.otlp, '127.0.0.1');
  return { mcp: `http://127.0.0.1:${PORTS.mcp}/mcp`, otlp: `http://127.0.0.1:${PORTS.otlp}` };
}
