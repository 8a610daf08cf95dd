// The ids, tool calls and usage that Gemini's channels must report alike, so that together they count each once.
import type { Emit } from '../kit/agent.ts';
import type { Scope } from '../kit/decoding.ts';
import { asName, asObject, asObjects, asText } from '../kit/json.ts';

export function scopedId({ session, subagent }: Scope, name: string | number): string {
  return `${subagent ?? session}:${name}`;
}

export function toolName(name: unknown): string | undefined {
  return asName(name)?.replace(/^mcp_(?!_)/, 'mcp__');
}

export function startTool(scope: Scope, call: string, name: unknown, args: unknown, emit: Emit): void {
  const id = scopedId(scope, call);
  const input = asObject(args);
  emit({ type: 'tool_started', ...scope, id, call, tool: toolName(name), detail: asText(input?.command) });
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
}

export interface Usage {
  input: number;
  cache_read: number;
  output: number;
  channel: string;
  thread: string;
}

/** No id joins a call across channels, so each keeps its own sum for the session, and the highest sum is used. */
export function usageOf(channel: 'chat' | 'hooks' | 'otlp' | 'stream', thread: string, counts: Counts): Usage {
  const { prompt, cached, output, thoughts } = counts;
  return { input: Math.max(0, prompt - cached), cache_read: cached, output: output + thoughts, channel, thread };
}
