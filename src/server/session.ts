// One session, with why it has its status and its timeline.
import type { Collector } from '../collector/collector.ts';
import { type App, refuse } from './http.ts';
import { findSession } from './sessions.ts';

export function addSessionRoute(app: App, collector: Collector): void {
  app.get('/api/v1/sessions/:id', (c) => {
    const { onlyOwner } = c.var;
    c.header('X-Collector-Time', String(collector.runtime.clock()));
    const prefix = collector.isReady ? '' : 'History is still being read. ';
    const session = findSession(collector.listed(onlyOwner), c.req.param('id'), c.req.query('agent'), prefix);
    return c.json(collector.explain(session, onlyOwner) ?? refuse(404, `${prefix}That session is not listed.`));
  });
}
