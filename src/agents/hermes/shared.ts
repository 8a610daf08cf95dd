// What frames and webhooks must agree on, so that together they count everything once.
import type { DecodedEvent } from '../../events/event.ts';
import { asName, asObject, asSeconds, asText } from '../kit/json.ts';

export function toolStarted(session: string, call: string, name: unknown, input: unknown): DecodedEvent {
  const { command, path, timeout } = asObject(input) ?? {};
  return {
    type: 'tool_started',
    session,
    id: `${session}\n${call}`,
    call,
    tool: asName(name)?.replace(/^mcp_(?!_)/, 'mcp__'),
    timeout_seconds: asSeconds(timeout),
    detail: asText(command) ?? asText(path),
  };
}

/** No id joins the channels' calls, and frames cannot always tell cache writes from reads. */
export function comparedOver(thread: string, channel: 'frames' | 'webhooks') {
  return { thread, channel, whole_prompt: true };
}

export function pushBounded<Item>(list: Item[], item: Item, limit: number): void {
  if (list.push(item) > limit) list.shift();
}
