import type { Collector } from '../collector/collector.ts';
import { labelValue } from '../fold/labels.ts';
import type { Session } from '../fold/session.ts';
import { sessionsNamed } from '../fold/short-ids.ts';
import { type App, refuse } from './http.ts';

const MAX_NAMED = 5;

/** The one session that `wanted` names. A refusal starts with `prefix`. */
export function findSession(sessions: Session[], wanted: string, agent: string | undefined, prefix = ''): Session {
  const candidates = sessions.filter((session) => agent === undefined || session.agent === agent);
  const matches = sessionsNamed(candidates, wanted);
  const [match, rival] = matches;
  if (!match) {
    const whose = agent === undefined ? '' : ` of agent "${agent}"`;
    refuse(404, `${prefix}No listed session${whose} has an id that starts with "${wanted}".`);
  }
  if (!rival) return match;
  const names = matches.slice(0, MAX_NAMED).map((session) => `${labelValue(session.id)} (${session.agent})`);
  if (matches.length > MAX_NAMED) names.push('...');
  const remedy = 'Give more of the id, or --agent.';
  refuse(409, `${prefix}"${wanted}" fits ${matches.length} sessions: ${names.join(', ')}. ${remedy}`);
}

export function addSessionRoutes(app: App, collector: Collector): void {
  // The wall's clocks run from this, since a browser's own may be wrong.
  app.use('/api/v1/sessions', (c, next) => {
    c.header('X-Collector-Time', String(collector.runtime.clock()));
    return next();
  });
  app.on('GET', ['/api/v1/sessions', '/api/v1/sessions/:id{.+}'], async (c, next) => {
    if (c.req.param('id') !== undefined || c.req.query('details') === 'true') await collector.readWhereabouts();
    await next();
  });
  app.get('/api/v1/sessions', (c) =>
    c.json({
      sessions: collector.sessions(c.req.query('details') === 'true', c.var.onlyOwner),
      simulated: collector.runtime.isSimulated,
      ready: collector.isReady,
      not_understood: collector.sources.recent.notUnderstood(collector.runtime.clock()),
    }),
  );
  app.post('/api/v1/sessions/:id/dismiss', async (c) => {
    // Rows that were written before the dismissal must not pass for new work.
    await collector.sources.readLiveFiles();
    const session = findSession(collector.listed(c.var.onlyOwner), c.req.param('id'), c.req.query('agent'));
    collector.dismiss(session);
    return c.json({ id: labelValue(session.id), agent: session.agent, status: 'idle' });
  });
}
