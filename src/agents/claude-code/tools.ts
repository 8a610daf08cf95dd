// Tool calls as events. The transcript, the stream and hooks all give a call as an id, a name and an input.
import type { Emit } from '../kit/agent.ts';
import type { Scope } from '../kit/decoding.ts';
import { asObject, asSeconds, asText, type JsonObject } from '../kit/json.ts';

const DETAIL_LENGTH = 200;
/** The tool that returns only once a person has answered. */
export const QUESTION_TOOL = 'AskUserQuestion';

/** A short account of a call, for the wall. */
export function detailOf(input: JsonObject | undefined): string | undefined {
  return asText(input?.command ?? input?.description ?? input?.reason ?? input?.file_path)?.slice(0, DETAIL_LENGTH);
}

export function startTool(
  call: string,
  tool: string | undefined,
  input: JsonObject | undefined,
  { session, time, subagent }: Scope,
  emit: Emit,
): void {
  emit({
    type: 'tool_started',
    session,
    time,
    subagent,
    id: call,
    call,
    tool,
    // Other tools have a `timeout` too, in units that nothing states.
    timeout_seconds: tool === 'Bash' || tool === 'TaskOutput' ? asSeconds(input?.timeout, 1000) : undefined,
    detail: detailOf(input),
  });
  if (tool !== QUESTION_TOOL) return;
  const question = Array.isArray(input?.questions) ? asObject(input.questions[0])?.question : undefined;
  const detail = asText(question)?.slice(0, DETAIL_LENGTH);
  emit({ type: 'input_requested', session, time, subagent, id: call, request: call, call, kind: 'question', detail });
}

export function endTool(call: string, failed: boolean, { session, time, subagent }: Scope, emit: Emit): void {
  emit({ type: 'tool_ended', session, time, subagent, id: call, call, outcome: failed ? 'error' : 'ok' });
}
