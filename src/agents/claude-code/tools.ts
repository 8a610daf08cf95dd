// Tool calls as events. The transcript, the stream and hooks all give a call as an id, a name and an input.
import type { Emit } from '../kit/agent.ts';
import type { Scope } from '../kit/decoding.ts';
import { inputHashOf } from '../kit/fields.ts';
import { asObject, asSeconds, asText, type JsonObject } from '../kit/json.ts';

const DETAIL_LENGTH = 200;
/** The tool that returns only once a person has answered. */
export const QUESTION_TOOL = 'AskUserQuestion';
/** The tools that return only once a person has approved a plan, or the making of one. */
const PLAN_TOOLS: ReadonlySet<unknown> = new Set(['EnterPlanMode', 'ExitPlanMode']);
/** Tools that need no permission in any mode, so one that stays open is not at a prompt. A subagent's own calls may be. */
const NEVER_ASKING: ReadonlySet<unknown> = new Set([
  'Agent',
  'AgentOutputTool',
  'BashOutput',
  'CronCreate',
  'CronDelete',
  'CronList',
  'KillBash',
  'KillShell',
  'ScheduleWakeup',
  'SendMessage',
  'Sleep',
  'Task',
  'TaskCreate',
  'TaskGet',
  'TaskList',
  'TaskOutput',
  'TaskStop',
  'TaskUpdate',
  'TodoWrite',
  'ToolSearch',
]);

export interface ToolScope extends Scope {
  /** An open plan tool means that a person is being asked. Hooks leave this unset, since they report each request. */
  asksForPlans?: boolean;
}

/** A short account of a call, for the wall. */
export function detailOf(input: JsonObject | undefined): string | undefined {
  return asText(input?.command ?? input?.description ?? input?.reason ?? input?.file_path)?.slice(0, DETAIL_LENGTH);
}

export function startTool(
  call: string,
  tool: string | undefined,
  input: JsonObject | undefined,
  { session, time, subagent, asksForPlans }: ToolScope,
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
    input_hash: input && inputHashOf(input),
    may_ask: NEVER_ASKING.has(tool) ? false : undefined,
  });
  const isPlan = asksForPlans && subagent === undefined && PLAN_TOOLS.has(tool);
  if (tool !== QUESTION_TOOL && !isPlan) return;
  const kind = isPlan ? 'permission' : 'question';
  const question = Array.isArray(input?.questions) ? asObject(input.questions[0])?.question : undefined;
  const detail = asText(question)?.slice(0, DETAIL_LENGTH);
  emit({ type: 'input_requested', session, time, subagent, id: call, request: call, call, kind, detail });
}

export function endTool(call: string, failed: boolean, { session, time, subagent }: Scope, emit: Emit): void {
  emit({ type: 'tool_ended', session, time, subagent, id: call, call, outcome: failed ? 'error' : 'ok' });
}
