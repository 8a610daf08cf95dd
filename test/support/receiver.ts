import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { addressInStack } from './stack.ts';

/** Stands where Slack, PagerDuty or a webhook would, and keeps what Alertmanager sends. */
export async function startReceiver() {
  const requests: { path?: string; headers: IncomingHttpHeaders; body }[] = [];
  const server = createServer(async (request, response) => {
    requests.push({ path: request.url, headers: request.headers, body: await json(request) });
    response.end('ok');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  const address = await addressInStack(`http://127.0.0.1:${(server.address() as AddressInfo).port}`);
  return { url: `http://${address}`, requests };
}

/** The documented edit: uncomments one receiver's block in alertmanager.yml. */
export function withReceiver(config: string, name: 'slack' | 'pagerduty' | 'webhook') {
  return config.replace(new RegExp(`^ +# ${name}_configs:\\n(?: +#.*\\n)+`, 'm'), (block) =>
    block.replace(/^( +)# /gm, '$1'),
  );
}

/** Points every receiver at `url`, and takes secrets from the working folder. */
export function aimedAt(url: string, config: string) {
  const local = config.replaceAll('/etc/alertmanager/secrets/', '').replace('http://127.0.0.1:5001', url);
  return `global: { pagerduty_url: "${url}/pagerduty" }\n${local}`;
}
