import { Hono } from 'hono';
import { HTTPException } from 'hono/http-exception';
import type { Collector } from '../collector/collector.ts';
import { NotStored } from '../collector/ledger.ts';
import { NotOwner } from '../collector/owners.ts';
import { OffsetForgotten } from '../collector/sources/posts.ts';
import type { Config } from '../config/schema.ts';
import { readToken } from '../config/token.ts';
import { WakeRefused } from '../wakes/request.ts';
import { guard } from './access.ts';
import { addEventRoute } from './events.ts';
import { addHookRoute } from './hooks.ts';
import { type App, limitRequests, refuse } from './http.ts';
import { addMetricsRoute } from './metrics.ts';
import { addOtlpRoutes } from './otlp.ts';
import { addRunbookRoutes, addWallRoutes } from './pages.ts';
import { addSessionRoutes } from './sessions.ts';
import { Tokens } from './tokens.ts';
import { addWakeRoutes } from './wakes.ts';

export interface Secrets {
  tokens: Tokens;
  /** What webhooks must be signed with. */
  webhook?: string;
}

/** Throws `UserError` if a file holds no secret. */
export function readSecrets(config: Config): Secrets {
  return { tokens: new Tokens(config), webhook: config.webhook_secret_file && readToken(config.webhook_secret_file) };
}

/** `reload` resolves to why it failed, if it did. */
export function createApp(collector: Collector, secrets: Secrets, reload?: () => Promise<string | undefined>): App {
  const { config, log } = collector.runtime;
  const app: App = new Hono();
  guard(app, config, secrets.tokens);
  app.use(limitRequests((limit) => collector.countLimitHit(limit)));

  app.get('/-/healthy', (c) => c.text('Healthy.\n'));
  app.get('/-/ready', (c) => (collector.isReady ? c.text('Ready.\n') : c.text('Still catching up.\n', 503)));
  if (reload) {
    app.on(['POST', 'PUT'], '/-/reload', async (c) => {
      if (c.var.onlyOwner !== undefined) refuse(403, "Only the collector's own user and root may reload it.");
      const failure = await reload();
      return failure === undefined ? c.text('Reloaded.\n') : refuse(500, `The old config stays in force. ${failure}`);
    });
  }
  addMetricsRoute(app, collector);
  addSessionRoutes(app, collector);
  addEventRoute(app, collector);
  addHookRoute(app, collector, secrets.webhook);
  addOtlpRoutes(app, collector);
  addWakeRoutes(app, collector);
  addRunbookRoutes(app);
  addWallRoutes(app);

  app.notFound((c) => {
    const allowed = app.routes
      .filter((route) => route.path === c.req.path && route.method !== 'ALL')
      .map((route) => route.method);
    if (allowed.length === 0) return c.json({ error: 'No such route. Metrics are at /metrics.' }, 404);
    return c.json({ error: `This route takes ${allowed.join(' or ')}.` }, 405, { Allow: allowed.join(', ') });
  });
  app.onError((error, c) => {
    if (error instanceof HTTPException || error instanceof WakeRefused)
      return c.json({ error: error.message }, error.status);
    if (error instanceof NotOwner) return c.json({ error: `Nothing was stored: ${error.message}.` }, 403);
    if (error instanceof OffsetForgotten) return c.json({ error: `Nothing was stored: ${error.message}.` }, 409);
    if (error instanceof NotStored) {
      return c.json({ error: `Nothing was stored: ${error.message}.` }, 503, { 'Retry-After': '5' });
    }
    // A sender that hangs up half-way is no fault of ours.
    if (!c.env.incoming.errored) log.error({ route: c.req.routePath, stack: error.stack }, 'A request failed');
    return c.json({ error: "The request failed. The collector's log has the cause." }, 500);
  });
  return app;
}
