import type { Context } from 'hono';
import type { Collector } from '../collector/collector.ts';
import { isOpenTo } from '../collector/owners.ts';
import type { Session } from '../fold/session.ts';
import { parseWakeRequest, type WakeRequest } from '../wakes/request.ts';
import { type Wake, wakeView } from '../wakes/wake.ts';
import { type App, isFromElsewhere, objectIn, readBody, refuse, type Served } from './http.ts';
import { findSession } from './sessions.ts';

async function callerOf(c: Context<Served>, collector: Collector, request: WakeRequest): Promise<Session | undefined> {
  // The session may be a moment old.
  await collector.sources.readLiveFiles(true);
  const { onlyOwner } = c.var;
  if (request.session !== undefined)
    return findSession(collector.listed(onlyOwner), request.session, request.agent, '--session: ');
  return isFromElsewhere(c) ? undefined : collector.sessionOf(request, onlyOwner);
}

export function addWakeRoutes(app: App, collector: Collector): void {
  const { wakes } = collector;
  const named = (c: Context<Served>): Wake => {
    const wake = wakes.get(c.req.param('id') ?? '');
    return wake && isOpenTo(c.var.onlyOwner, wake) ? wake : refuse(404, 'No such wake.');
  };

  app.get('/api/v1/wakes', (c) => {
    const shown = wakes.pending().filter((wake) => isOpenTo(c.var.onlyOwner, wake));
    return c.json({ wakes: shown.map(wakeView) });
  });
  app.get('/api/v1/wakes/:id', (c) => c.json(wakeView(named(c))));
  app.delete('/api/v1/wakes/:id', (c) => {
    const wake = named(c);
    wakes.cancel(wake);
    return c.json(wakeView(wake));
  });
  app.post('/api/v1/wakes', async (c) => {
    const request = parseWakeRequest(objectIn(c, await readBody(c)));
    if (!collector.isReady) refuse(503, 'The collector is still catching up. Try again shortly.');
    const wake = await wakes.arm(request, await callerOf(c, collector, request), c.var.onlyOwner);
    return c.json(wakeView(wake), wake.result ? 200 : 201);
  });
}
