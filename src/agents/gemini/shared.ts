// The ids, tool calls and usage that Gemini's channels must report alike, so that together they count each once.
import { shortHash } from '../../events/hash.ts';
import type { Emit } from '../kit/agent.ts';
import type { Scope } from '../kit/decoding.ts';
import { asName, asObject, asObjects, asText, type JsonObject } from '../kit/json.ts';

export function scopedId({ session, subagent }: Scope, name: string | number): string {
  return `${subagent ?? session}:${name}`;
}

export function toolName(name: unknown): string | undefined {
  return asName(name)?.replace(/^mcp_(?!_)/, 'mcp__');
}

/**
 * Tools that ask by default and then take no time, so that one that stays open is asking. A command may ask too, but
 * no channel gives the approval mode, and an open command is also all that a killed agent leaves.
 */
const ONLY_WAITS_TO_ASK = /^(?:write_file|replace|save_memory|activate_skill|(?:enter|exit)_plan_mode)$/;

/** The model orders a call's arguments freely, and words a command's description anew each time. */
function inputHash(input: JsonObject): string {
  const names = Object.keys(input).filter((name) => name !== 'description' || !('command' in input));
  return shortHash(JSON.stringify(names.sort().map((name) => [name, input[name]])));
}

export function startTool(scope: Scope, call: string, name: unknown, args: unknown, emit: Emit): void {
  const id = scopedId(scope, call);
  const input = asObject(args);
  const tool = toolName(name);
  emit({
    type: 'tool_started',
    ...scope,
    id,
    call,
    tool,
    detail: asText(input?.command),
    input_hash: input && inputHash(input),
    may_ask: ONLY_WAITS_TO_ASK.test(tool ?? ''),
  });
  if (name !== 'ask_user') return;
  const detail = asText(asObjects(input?.questions)[0]?.question);
  emit({ type: 'input_requested', ...scope, id, request: call, call, kind: 'question', detail });
}

/** As Gemini counts on every channel: `prompt` includes `cached`, and `output` leaves out `thoughts`. */
interface Counts {
  prompt: number;
  cached: number;
  output: number;
  thoughts: number;
  /** Prompt that a built-in tool added, which `prompt` leaves out. The output stream cannot tell it from thoughts. */
  toolPrompt?: number;
}

export interface Usage {
  input: number;
  cache_read: number;
  output: number;
  input_as_output: number | undefined;
  channel: string;
  thread: string;
}

/** No id joins a call across channels, so each keeps its own sum for the session, and the highest sum is used. */
export function usageOf(channel: 'chat' | 'hooks' | 'otlp' | 'stream', thread: string, counts: Counts): Usage {
  const { prompt, cached, output, thoughts, toolPrompt = 0 } = counts;
  const input = Math.max(0, prompt - cached) + toolPrompt;
  return {
    input,
    cache_read: cached,
    output: output + thoughts,
    input_as_output: toolPrompt || undefined,
    channel,
    thread,
  };
}
