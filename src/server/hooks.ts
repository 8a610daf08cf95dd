import { hookRecord } from '../agents/hooks.ts';
import { agentNamed, HOOKED } from '../agents/index.ts';
import { parseObject } from '../agents/json.ts';
import type { Collector } from '../collector/collector.ts';
import { cleanDocument } from '../ingest/lines.ts';
import { type App, readBody, refuse } from './http.ts';

export function addHookRoute(app: App, collector: Collector): void {
  app.post('/api/v1/hooks/:agent', async (c) => {
    const format = c.req.param('agent');
    const hooks = agentNamed(format)?.hooks;
    if (!hooks) refuse(404, `No hooks are known for this agent. Expected one of ${HOOKED.join(', ')}.`);
    const payload = parseObject(cleanDocument(await readBody(c)).toString());
    if (!payload) refuse(400, 'The body is not one JSON object.');
    const session = hooks.sessionOf(payload);
    if (session === undefined) refuse(400, 'The payload names no session.');

    const line = Buffer.from(JSON.stringify(hookRecord(format, payload, collector.around.clock())));
    const [problem] = collector.sources.post(line, { format, stream: `hooks:${session}` }).problems;
    if (problem) refuse(400, `The payload cannot be used: ${problem.cause}.`);
    // An agent's own HTTP hook reads the body as a decision, and records even `{}` in its transcript.
    return c.body(null, 200);
  });
}
