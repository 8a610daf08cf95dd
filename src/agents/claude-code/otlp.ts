// OpenTelemetry logs. Only they show every call, titles and summaries included. They never show a turn's end.
import type { Emit } from '../kit/agent.ts';
import { requireName } from '../kit/decoding.ts';
import { asAmount, asCount, asName, asSeconds } from '../kit/json.ts';
import { type LogRecord, numberOf, otlpChannel, tokensIn } from '../kit/otlp.ts';
import { type Call, withoutWindowSuffix } from './usage.ts';

const SCOPE = 'com.anthropic.claude_code';

function roleOf(source: string | undefined): Call['role'] {
  if (source === undefined || source === 'sdk' || source.startsWith('repl_main_thread')) return 'main';
  return source.startsWith('agent:') ? 'subagent' : 'auxiliary';
}

function decodeRequest(log: LogRecord, emit: Emit): void {
  const { attributes, time } = log;
  const session = requireName(attributes['session.id'], 'api_request has no session.id');
  const request = asName(attributes.request_id);
  const role = roleOf(asName(attributes.query_source));
  const model = asName(attributes.model);
  const window = asCount(numberOf(attributes.context_window_size));
  if (role === 'main' && window) emit({ type: 'context', session, time, window });
  emit({
    type: 'model_call',
    session,
    time,
    subagent: role === 'subagent' ? asName(attributes.agent_id) : undefined,
    id: request ?? `otlp:${session}:${time}:${attributes['event.sequence']}`,
    model: model && withoutWindowSuffix(model),
    role,
    input: tokensIn(log, 'input_tokens'),
    cache_read: tokensIn(log, 'cache_read_tokens'),
    cache_write: tokensIn(log, 'cache_creation_tokens'),
    cache_write_1h: tokensIn(log, 'cache_creation_1h_tokens'),
    output: tokensIn(log, 'output_tokens'),
    cost_usd: asAmount(numberOf(attributes.cost_usd)),
    tier: attributes.speed === 'fast' ? 'fast' : undefined,
    // The WebSearch tool makes a call of its own, and only the CLI's figure includes the searches that it ran.
    sole_report: attributes.query_source === 'web_search_tool' || undefined,
    duration_seconds: asSeconds(numberOf(attributes.duration_ms), 1000),
    // A gateway may drop the request's id. The main loop is then compared by its sums, and the rest left to the files.
    ...(role === 'main' ? { channel: request ? 'responses' : 'otlp', thread: session } : { fallback: !request }),
  });
}

export const otlp = otlpChannel<null>({
  recognises: ({ scope, resource }) => scope?.startsWith(SCOPE) === true || resource['service.name'] === 'claude-code',
  start: () => null,
  decode(log, _state, emit) {
    // A call with a status broke off, and its counts are the CLI's own estimate.
    if (log.name === 'api_request' && log.attributes.request_status === undefined) decodeRequest(log, emit);
  },
});
