import type { Context } from 'hono';
import { AGENTS, agentNamed } from '../agents/index.ts';
import type { Webhook } from '../agents/kit/agent.ts';
import { hookRecord } from '../agents/kit/hooks.ts';
import type { JsonObject } from '../agents/kit/json.ts';
import type { Collector } from '../collector/collector.ts';
import { readSignedBody } from './access.ts';
import { type App, objectIn, readBody, refuse, type Served } from './http.ts';

const SENDERS = AGENTS.filter((agent) => agent.hooks || agent.webhook).map((agent) => agent.name);

/** `secret` is what webhooks must be signed with. */
export function addHookRoute(app: App, collector: Collector, secret: string | undefined): void {
  const store = (c: Context<Served>, record: JsonObject, format: string, stream: string): void => {
    const post = { format, stream, onlyOwner: c.var.onlyOwner };
    const [problem] = collector.sources.post(Buffer.from(JSON.stringify(record)), post).problems;
    if (problem) refuse(400, `The payload cannot be used: ${problem.cause}.`);
  };

  const takeWebhook = async (c: Context<Served>, format: string, webhook: Webhook): Promise<void> => {
    const payload = objectIn(c, await (secret === undefined ? readBody(c) : readSignedBody(c, webhook, secret)));
    // One stream for all sessions, since a child's deliveries do not name its parent.
    const stream = 'webhooks:';
    if (!webhook.channel.recognises(payload, { session: stream })) refuse(400, `The body is not a ${format} webhook.`);
    store(c, payload, format, stream);
  };

  app.post('/api/v1/hooks/:agent', async (c) => {
    const format = c.req.param('agent');
    const { hooks, webhook } = agentNamed(format) ?? {};
    if (webhook) await takeWebhook(c, format, webhook);
    else if (hooks) {
      const payload = objectIn(c, await readBody(c));
      const session = hooks.sessionOf(payload) ?? refuse(400, 'The payload names no session.');
      store(c, hookRecord(format, payload, collector.runtime.clock()), format, `hooks:${session}`);
    } else refuse(404, `No hooks are known for this agent. Expected one of ${SENDERS.join(', ')}.`);
    // An agent's own HTTP hook reads the body as a decision, and records even `{}` in its transcript.
    return c.body(null, 200);
  });
}
