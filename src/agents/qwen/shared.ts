// The tool calls and usage that Qwen Code's channels must report alike, so that together they count each once.
import type { Emit } from '../kit/agent.ts';
import type { Scope } from '../kit/decoding.ts';
import { type Fields, INPUT_HASH, inputHashOf } from '../kit/fields.ts';
import { asName, asObject, asObjects, asSeconds, asText, hashOfMembers, type JsonObject } from '../kit/json.ts';

const ARGUMENTS: Fields = {
  command: true,
  directory: true,
  timeout: true,
  id: true,
  task_id: true,
  delaySeconds: true,
  questions: { question: true },
  [INPUT_HASH]: 'hash',
};
/** All that is read of a call's input. */
export const INPUT: Fields = { ...ARGUMENTS, name: true, arguments: ARGUMENTS };

/** No file gives the approval mode, so any other tool may ask. A subagent's prompts belong to its own calls. */
const NEVER_ASKS = /^(?:agent|task|todo_write|tool_search)$/;

/** Some providers number their calls from zero in each session. */
export const scopedId = ({ session }: Scope, name: string): string => `${session}:${name}`;

/** The model words a command's description anew each time. */
function inputHash(input: JsonObject): string {
  const { command, directory = '' } = input;
  if (typeof command === 'string') return String(hashOfMembers({ command, directory }));
  return inputHashOf(input);
}

/** Tools that the model has to look up first, such as MCP tools, are called through `tool_call`. */
export function toolOf(name: unknown, args: unknown): { tool: string | undefined; input: JsonObject | undefined } {
  const input = asObject(args);
  const inner = name === 'tool_call' ? asName(input?.name) : undefined;
  return inner === undefined ? { tool: asName(name), input } : { tool: inner, input: asObject(input?.arguments) };
}

export function startTool(scope: Scope, call: string, name: unknown, args: unknown, emit: Emit): void {
  const id = scopedId(scope, call);
  const { tool, input } = toolOf(name, args);
  emit({
    type: 'tool_started',
    ...scope,
    id,
    call,
    tool,
    detail: asText(input?.command),
    timeout_seconds: tool === 'run_shell_command' ? asSeconds(input?.timeout, 1000) : undefined,
    input_hash: input && inputHash(input),
    may_ask: !NEVER_ASKS.test(tool ?? ''),
  });
  if (tool !== 'ask_user_question') return;
  const detail = asText(asObjects(input?.questions)[0]?.question);
  emit({ type: 'input_requested', ...scope, id, request: call, call, kind: 'question', detail });
}

export function endTool(scope: Scope, call: string, hasFailed: boolean, emit: Emit): void {
  emit({ type: 'tool_ended', ...scope, id: scopedId(scope, call), call, outcome: hasFailed ? 'error' : 'ok' });
}

/** As Qwen Code counts for every provider: `prompt` includes `cached`, and `output` includes reasoning. */
interface Counts {
  prompt: number;
  cached: number;
  output: number;
}

export interface Usage {
  input: number;
  cache_read: number;
  output: number;
  channel: string;
  thread: string;
}

/** No id joins a call across channels, so each keeps its own sum for the session, and the highest sum is used. */
export function usageOf(channel: 'chat' | 'stream' | 'total', thread: string, counts: Counts): Usage {
  const { prompt, cached, output } = counts;
  return { input: Math.max(0, prompt - cached), cache_read: cached, output, channel, thread };
}
