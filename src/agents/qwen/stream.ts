// The output of `qwen --output-format stream-json`. The chat file takes over if it is read.
import type { Channel, Emit } from '../kit/agent.ts';
import { objectAt, type Scope, tryTotals } from '../kit/decoding.ts';
import { asFallback } from '../kit/hooks.ts';
import { asName, asObject, asObjects, type JsonObject, tokensOf } from '../kit/json.ts';
import { endTool, scopedId, startTool, type Usage, usageOf } from './shared.ts';

const IGNORED_TYPES: ReadonlySet<unknown> = new Set(['control_cancel_request', 'control_request', 'control_response']);

interface Run {
  session: string;
  model?: string | undefined;
  isInTurn?: boolean;
  hasSubagents?: boolean;
}

interface Line {
  record: JsonObject;
  id: string | undefined;
  scope: Scope;
  run: Run;
  emit: Emit;
}

function usageIn(channel: 'stream' | 'total', usage: unknown, session: string): Usage | undefined {
  const counts = asObject(usage);
  const prompt = tokensOf(counts, 'input_tokens');
  const output = tokensOf(counts, 'output_tokens');
  const cached = tokensOf(counts, 'cache_read_input_tokens');
  return prompt + output > 0 ? usageOf(channel, session, { prompt, cached, output }) : undefined;
}

function openTurn({ id, scope, run, emit }: Line): void {
  if (run.isInTurn || scope.subagent !== undefined) return;
  run.isInTurn = true;
  // The first line's id is the session's, which a resumed run repeats.
  emit({ type: 'turn_started', ...scope, id: id === scope.session ? undefined : id, fallback: true });
}

function readSystem(line: Line): void {
  const { record, scope, run, emit } = line;
  if (record.subtype !== 'init') return;
  run.model = asName(record.model);
  run.isInTurn = false;
  emit({ type: 'session_info', ...scope, cwd: asName(record.cwd), model: run.model, mode: 'headless' });
  openTurn(line);
}

/** One call can be several lines, of which only the last has usage. A subagent's have none. */
function readAssistant(line: Line): void {
  const { id, scope, run, emit } = line;
  const message = objectAt(line.record, 'message');
  const usage = usageIn('stream', message.usage, scope.session);
  const fallback = asFallback(emit);
  openTurn(line);
  if (scope.subagent !== undefined) run.hasSubagents = true;
  // Delayed, so that the chat file, which knows each call's role, has the first word.
  if (usage) fallback({ type: 'model_call', ...scope, id, model: asName(message.model), ...usage, delayed: true });
  fallback({ type: 'heartbeat', ...scope });
  for (const block of asObjects(message.content)) {
    const call = block.type === 'tool_use' ? asName(block.id) : undefined;
    if (call !== undefined) startTool(scope, call, block.name, block.input, fallback);
  }
}

function readUser({ record, scope, emit }: Line): void {
  for (const block of asObjects(objectAt(record, 'message').content)) {
    const call = asName(block.tool_use_id);
    if (call !== undefined) endTool(scope, call, block.is_error === true, asFallback(emit));
  }
}

/** The total runs on over resumes, so it has one id for the session. What it adds is the calls that have no line. */
function reportTotal({ record, scope, run, emit }: Line): void {
  const usage = usageIn('total', record.usage, scope.session);
  if (!usage) return;
  const role = run.hasSubagents ? 'subagent' : 'auxiliary';
  const total = { id: scopedId(scope, 'total'), model: run.model, role, calls: 0, ...usage } as const;
  emit({ type: 'model_call', ...scope, ...total, delayed: true, fallback: true });
}

function readResult(line: Line): boolean {
  const { record, id, scope, run, emit } = line;
  const isUnderstood = tryTotals(() => reportTotal(line));
  run.isInTurn = false;
  emit({
    type: 'turn_ended',
    ...scope,
    id,
    outcome: record.is_error === true ? 'failed' : 'completed',
    fallback: true,
  });
  return isUnderstood;
}

const READERS: ReadonlyMap<unknown, (line: Line) => void> = new Map([
  ['system', readSystem],
  ['assistant', readAssistant],
  ['user', readUser],
  ['stream_event', ({ scope, emit }) => emit({ type: 'heartbeat', ...scope, fallback: true })],
]);

const UUID = /^[0-9a-f]{8}-[0-9a-f-]{27}$/;

export const stream: Channel<Run> = {
  name: 'stream',
  // It imitates Claude Code's output, where a message's id is the API's and never the line's UUID.
  recognises: (record) =>
    typeof record.session_id === 'string' &&
    ('qwen_code_version' in record ||
      (typeof record.uuid === 'string' && UUID.test(record.uuid) && asObject(record.message)?.id === record.uuid)),
  start: ({ session }) => ({ session }),
  resemblesTurnEdge: (record) => 'num_turns' in record && 'is_error' in record,
  decode(record, run, emit) {
    run.session = asName(record.session_id) ?? run.session;
    const scope = { session: run.session, subagent: asName(record.parent_tool_use_id) };
    const line = { record, id: asName(record.uuid), scope, run, emit };
    if (record.type === 'result') return readResult(line);
    const read = READERS.get(record.type);
    read?.(line);
    return read !== undefined || IGNORED_TYPES.has(record.type);
  },
};
