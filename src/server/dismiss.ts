import type { Collector } from '../collector/collector.ts';
import { labelValue } from '../fold/labels.ts';
import { findSession } from './find-session.ts';
import type { App } from './http.ts';

export function addDismissRoute(app: App, collector: Collector): void {
  app.post('/api/v1/sessions/:id/dismiss', async (c) => {
    const { ledger, sources, runtime } = collector;
    // Rows that were written before the dismissal must not pass for new work.
    await sources.readLiveFiles();
    const { id, agent } = findSession([...ledger.state.sessions.values()], c.req.param('id'), c.req.query('agent'));
    ledger.post({ events: [{ type: 'session_dismissed', agent, session: id, time: runtime.clock() }] });
    return c.json({ id: labelValue(id), agent, status: 'idle' });
  });
}
