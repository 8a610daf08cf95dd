// Tool calls, which the chat file and the output stream know by the same id.
import type { Emit } from '../kit/agent.ts';
import { asName, asObject, asObjects, asText } from '../kit/json.ts';

export interface Scope {
  session: string;
  subagent?: string | undefined;
  time: number | undefined;
}

export function idIn({ session, subagent }: Scope, name: string | number): string {
  return `${subagent ?? session}:${name}`;
}

export function toolName(name: unknown): string | undefined {
  return asName(name)?.replace(/^mcp_(?!_)/, 'mcp__');
}

export function startTool(scope: Scope, call: string, name: unknown, args: unknown, emit: Emit): void {
  const id = idIn(scope, call);
  const input = asObject(args);
  emit({ type: 'tool_started', ...scope, id, call, tool: toolName(name), detail: asText(input?.command) });
  if (name !== 'ask_user') return;
  const detail = asText(asObjects(input?.questions)[0]?.question);
  emit({ type: 'input_requested', ...scope, id, request: call, call, kind: 'question', detail });
}
