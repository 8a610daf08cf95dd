// The receiving side of OTLP/HTTP: https://opentelemetry.io/docs/specs/otlp/#otlphttp
import type { Context } from 'hono';
import { HTTPException } from 'hono/http-exception';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import { PastLimit } from '../agents/kit/agent.ts';
import type { JsonObject } from '../agents/kit/json.ts';
import type { Collector } from '../collector/collector.ts';
import { NotStored } from '../collector/ledger.ts';
import { NotOwner } from '../collector/owners.ts';
import { type App, objectIn, readBody, refuse, refusePast, type Served } from './http.ts';

const PROTOBUF = 'application/x-protobuf';
const JSON_TYPE = 'application/json';
/** `google.rpc.Code` values. */
const INVALID_ARGUMENT = 3;
const UNAVAILABLE = 14;

const loadProtobuf = () => import('../ingest/otlp-protobuf.ts');

function typeOf(c: Context<Served>): string | undefined {
  return c.req.header('content-type')?.split(';')[0]?.trim().toLowerCase();
}

async function reply(c: Context<Served>, status: ContentfulStatusCode, body: JsonObject): Promise<Response> {
  if (typeOf(c) !== PROTOBUF) return c.json(body, status);
  const { encodeReply } = await loadProtobuf();
  return c.body(encodeReply(status === 200 ? 'Response' : 'Status', body), status, { 'Content-Type': PROTOBUF });
}

type Protobuf = Awaited<ReturnType<typeof loadProtobuf>>;

function requestOf(c: Context<Served>, body: Buffer, protobuf: Protobuf | undefined): JsonObject {
  if (protobuf) return protobuf.decodeRequest(body) ?? refuse(400, 'The body is not a protobuf request of logs.');
  const request = objectIn(c, body);
  if (!Array.isArray(request.resourceLogs ?? [])) refuse(400, 'resourceLogs: expected a list.');
  return request;
}

async function takeLogs(c: Context<Served>, { sources, runtime }: Collector, body: Buffer): Promise<JsonObject> {
  const protobuf = typeOf(c) === PROTOBUF ? await loadProtobuf() : undefined;
  const taken = await sources
    .postLogs(() => requestOf(c, body, protobuf), c.var.onlyOwner)
    .catch((error) => {
      if (error instanceof PastLimit) refusePast(c, error);
      if (error instanceof NotOwner) refuse(403, `The batch was not stored: ${error.message}.`);
      throw error;
    });
  const [problem] = taken.flatMap(({ problems }) => problems);
  if (!problem) return {};
  const rejected = taken.reduce((sum, { badLines }) => sum + badLines, 0);
  const errorMessage = `log record ${problem.line}: ${problem.cause}`;
  runtime.log.warn({ count: rejected, cause: errorMessage }, 'Skipped damaged OTLP log records');
  return { partialSuccess: { rejectedLogRecords: String(rejected), errorMessage } };
}

async function receive(c: Context<Served>, take: (body: Buffer) => Promise<JsonObject>): Promise<Response> {
  try {
    const type = typeOf(c);
    if (type !== PROTOBUF && type !== JSON_TYPE) refuse(415, `Content-Type: expected ${JSON_TYPE} or ${PROTOBUF}.`);
    return await reply(c, 200, await take(await readBody(c)));
  } catch (error) {
    if (error instanceof HTTPException) {
      const code = error.status === 503 ? UNAVAILABLE : INVALID_ARGUMENT;
      return reply(c, error.status, { code, message: error.message });
    }
    if (!(error instanceof NotStored)) throw error;
    c.header('Retry-After', '5');
    return reply(c, 503, { code: UNAVAILABLE, message: `The batch was not stored: ${error.message}.` });
  }
}

export function addOtlpRoutes(app: App, collector: Collector): void {
  app.post('/v1/logs', (c) => receive(c, (body) => takeLogs(c, collector, body)));
  // Accepted and discarded, so that one endpoint setting is enough for an agent.
  for (const path of ['/v1/metrics', '/v1/traces']) app.post(path, (c) => receive(c, async () => ({})));
}
