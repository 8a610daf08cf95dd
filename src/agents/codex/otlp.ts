// OpenTelemetry logs. No id joins their calls to a rollout's, so the two are compared thread by thread.
import type { Emit } from '../kit/agent.ts';
import { pushBounded, requireName, type Scope } from '../kit/decoding.ts';
import { asName } from '../kit/json.ts';
import { type LogRecord, otlpChannel, tokensIn } from '../kit/otlp.ts';
import { approvalOf } from './approvals.ts';
import type { Role } from './state.ts';
import { readTokens, sumOf } from './tokens.ts';

const NO_USAGE_MARKS = ['duration_ms', 'error.message', 'input_token_count'];
const MAX_CHILDREN = 256;
const TITLE_FOLLOWS_PROMPT_MS = 5000;

interface State {
  /** Threads that work for another. A call names only its own thread. */
  children: { thread: string; session: string; role: Role }[];
  /** The latest prompt typed into a terminal. */
  prompt?: { thread: string; at: number };
}

function childOf(state: State, thread: string): State['children'][number] | undefined {
  return state.children.find((child) => child.thread === thread);
}

function linkChild(state: State, thread: string | undefined, parent: string | undefined, role: Role): void {
  if (thread === undefined || parent === undefined || thread === parent || childOf(state, thread)) return;
  const session = childOf(state, parent)?.session ?? parent;
  pushBounded(state.children, { thread, session, role }, MAX_CHILDREN);
}

function threadOf({ name, attributes }: LogRecord): string {
  return requireName(attributes['conversation.id'], `${name} has no conversation.id`);
}

function scopeIn(log: LogRecord, state: State): Scope {
  const thread = threadOf(log);
  const child = childOf(state, thread);
  return { session: child?.session ?? thread, subagent: child?.thread, time: log.time };
}

const isFromTerminal = (log: LogRecord): boolean => log.attributes.originator === 'codex-tui';

/** Nothing marks the hidden thread that writes a title, but it is read-only and starts just after a prompt. */
function noteStart(log: LogRecord, state: State): void {
  const { approval_policy, sandbox_policy } = log.attributes;
  if (!isFromTerminal(log) || approval_policy !== 'never' || sandbox_policy !== 'read-only' || !state.prompt) return;
  const gap = (log.time ?? 0) - state.prompt.at;
  if (gap >= 0 && gap <= TITLE_FOLLOWS_PROMPT_MS) linkChild(state, threadOf(log), state.prompt.thread, 'auxiliary');
}

function notePrompt(log: LogRecord, state: State): void {
  if (!isFromTerminal(log) || log.time === undefined || childOf(state, threadOf(log))) return;
  state.prompt = { thread: threadOf(log), at: log.time };
}

function decodeResponse(log: LogRecord, state: State, emit: Emit): void {
  const thread = threadOf(log);
  const tokens = readTokens({
    input_tokens: tokensIn(log, 'input_token_count'),
    cached_input_tokens: tokensIn(log, 'cached_token_count'),
    cache_write_input_tokens: tokensIn(log, 'cache_write_token_count'),
    output_tokens: tokensIn(log, 'output_token_count'),
  });
  // Each response is logged twice, once with its duration or error and no counts. Any other that has none has lost them.
  if (sumOf(tokens) === 0 && NO_USAGE_MARKS.some((mark) => mark in log.attributes)) return;
  emit({
    type: 'model_call',
    ...scopeIn(log, state),
    id: `otlp:${thread}:${log.time}:${sumOf(tokens)}`,
    model: asName(log.attributes.model),
    tier: asName(log.attributes.service_tier),
    role: childOf(state, thread)?.role ?? 'main',
    ...tokens,
    channel: 'otlp',
    thread,
  });
}

export const otlp = otlpChannel<State>({
  // The service's name varies with the entry point.
  recognises: ({ name }) => name?.startsWith('codex.') === true,
  start: () => ({ children: [] }),
  decode(log, state, emit) {
    const { name, attributes } = log;
    if (name === 'codex.conversation_starts') noteStart(log, state);
    else if (name === 'codex.user_prompt') notePrompt(log, state);
    else if (name === 'codex.agent_communication' && attributes.kind === 'spawn') {
      linkChild(state, asName(attributes.receiver_thread_id), asName(attributes.sender_thread_id), 'subagent');
    } else if (name === 'codex.sse_event' && attributes['event.kind'] === 'response.completed') {
      decodeResponse(log, state, emit);
    } else if (name === 'codex.tool_decision' && attributes.source !== 'Config') {
      emit({ type: 'input_resolved', ...scopeIn(log, state), request: approvalOf(threadOf(log)) });
    }
  },
});
