// OpenTelemetry logs: the only channel that shows the router's and the compressor's calls one by one.
import type { Emit } from '../kit/agent.ts';
import { requireName, type Scope } from '../kit/decoding.ts';
import { asCount, asName, asSeconds } from '../kit/json.ts';
import { type LogRecord, numberOf, otlpChannel, tokensIn } from '../kit/otlp.ts';
import { scopedId, usageOf } from './shared.ts';

type Reader = (log: LogRecord, scope: Scope, emit: Emit) => void;

function roleOf(role: unknown): 'main' | 'subagent' | 'auxiliary' {
  if (role === 'subagent') return role;
  return role === undefined || role === 'main' ? 'main' : 'auxiliary';
}

function onResponse(log: LogRecord, scope: Scope, emit: Emit): void {
  const { attributes } = log;
  const counts = {
    prompt: tokensIn(log, 'input_token_count'),
    cached: tokensIn(log, 'cached_content_token_count'),
    output: tokensIn(log, 'output_token_count'),
    thoughts: tokensIn(log, 'thoughts_token_count'),
    toolPrompt: tokensIn(log, 'tool_token_count'),
  };
  const role = roleOf(attributes.role);
  const call = {
    model: asName(attributes.model),
    role,
    duration_seconds: asSeconds(numberOf(attributes.duration_ms), 1000),
  };
  // Chat files and hooks lack auxiliary calls. These are added to their sums too, so that the sums stay comparable.
  for (const channel of role === 'auxiliary' ? (['chat', 'hooks', 'otlp'] as const) : (['otlp'] as const)) {
    const id = scopedId(scope, `${channel}:${scope.time}:${counts.prompt}:${counts.output}`);
    emit({ type: 'model_call', ...scope, id, ...call, ...usageOf(channel, scope.session, counts) });
  }
}

/** Nothing says whether an attempt will be made again, but a request that was refused as wrong never is. */
function onError({ attributes }: LogRecord, scope: Scope, emit: Emit): void {
  const status = numberOf(attributes.status_code) ?? 0;
  if (status === 429 || status >= 500) emit({ type: 'model_retry', ...scope, id: scopedId(scope, `${scope.time}`) });
}

/** Only the terminal UI reports a turn's end. */
function onPrompt({ attributes }: LogRecord, scope: Scope, emit: Emit): void {
  if (attributes.interactive === true) emit({ type: 'activity', ...scope, state: 'busy' });
}

function onCompression({ attributes }: LogRecord, scope: Scope, emit: Emit): void {
  const before = asCount(numberOf(attributes.tokens_before));
  // An attempt that made the history no smaller is logged too, and thrown away.
  if (before === undefined || (numberOf(attributes.tokens_after) ?? 0) > before) return;
  emit({ type: 'compaction', ...scope, id: scopedId(scope, before) });
}

const READERS: ReadonlyMap<unknown, Reader> = new Map<unknown, Reader>([
  ['gemini_cli.api_response', onResponse],
  ['gemini_cli.api_error', onError],
  ['gemini_cli.user_prompt', onPrompt],
  ['gemini_cli.conversation_finished', (_log, scope, emit) => emit({ type: 'activity', ...scope, state: 'idle' })],
  ['gemini_cli.chat_compression', onCompression],
]);

export const otlp = otlpChannel<null>({
  recognises: ({ name, resource }) =>
    name?.startsWith('gemini_cli.') === true || resource['service.name'] === 'gemini-cli',
  start: () => null,
  decode(log, _state, emit) {
    const read = READERS.get(log.name);
    if (read === undefined) return;
    const session = requireName(log.attributes['session.id'], `${log.name} has no session.id`);
    read(log, { session, time: log.time }, emit);
  },
});
