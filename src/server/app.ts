import { type Context, Hono } from 'hono';
import { HTTPException } from 'hono/http-exception';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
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
import { type App, limitRequests, refuse, type Served } from './http.ts';
import { sendErrorPage, wantsPage } from './layout.ts';
import { addMetricsRoute } from './metrics.ts';
import { addOtlpRoutes } from './otlp.ts';
import { addWallRoutes } from './pages.ts';
import { addRunbookRoutes } from './runbooks.ts';
import { addSessionRoute } from './session.ts';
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

/** A person in a browser gets a page. Programs get JSON, as does anyone who asks the API. */
function sendError(c: Context<Served>, status: ContentfulStatusCode, error: string): Response | Promise<Response> {
  return wantsPage(c) && !c.req.path.startsWith('/api/') ? sendErrorPage(c, status, error) : c.json({ error }, status);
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
  addSessionRoute(app, collector);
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
    if (allowed.length === 0) return sendError(c, 404, 'No such route. Metrics are at /metrics.');
    c.header('Allow', allowed.join(', '));
    return sendError(c, 405, `This route takes ${allowed.join(' or ')}.`);
  });
  app.onError((error, c) => {
    if (error instanceof HTTPException || error instanceof WakeRefused)
      return sendError(c, error.status, error.message);
    if (error instanceof NotOwner) return c.json({ error: `Nothing was stored: ${error.message}.` }, 403);
    if (error instanceof OffsetForgotten) return c.json({ error: `Nothing was stored: ${error.message}.` }, 409);
    if (error instanceof NotStored) {
      return c.json({ error: `Nothing was stored: ${error.message}.` }, 503, { 'Retry-After': '5' });
    }
    // A sender that hangs up half-way is no fault of ours.
    if (!c.env.incoming.errored) log.error({ route: c.req.routePath, stack: error.stack }, 'A request failed');
    return sendError(c, 500, "The request failed. The collector's log has the cause.");
  });
  return app;
}
