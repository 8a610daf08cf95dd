import type { EventOf } from '../events/event.ts';
import { hash64, memoize } from '../events/hash.ts';
import { keepDetail, lastPlainLine } from './details.ts';
import { labelValue, UNKNOWN } from './labels.ts';
import { answerRequests } from './requests.ts';
import { later, type OpenTool, type Session } from './session.ts';
import { addBounded, type Step } from './state.ts';

const labelOf = memoize(labelValue);
const seedOf = memoize((tool: string) => hash64(tool));

export function startTool(step: Step, event: EventOf<'tool_started'>): void {
  const { state, session, tally } = step;
  if (session.tools.some((tool) => tool.call === event.call)) return;
  const tool: OpenTool = {
    call: event.call,
    tool: labelOf(event.tool ?? UNKNOWN),
    startedAt: event.time,
    timeoutMs: event.timeout_seconds === undefined ? undefined : event.timeout_seconds * 1000,
    subagent: event.subagent,
    signature: event.input_hash === undefined ? undefined : hash64(event.input_hash, seedOf(event.tool ?? ''))[0],
    mayAsk: event.expects_prompt || event.may_ask,
    expectsPrompt: event.expects_prompt,
    isPlaceholder: event.placeholder,
  };
  if (!tool.isPlaceholder) {
    tally.add('agent_tool_calls_total', [session.agent, event.tool ?? UNKNOWN]);
    if (session.failures && session.failures.signature !== tool.signature) session.failures = undefined;
  }
  keepDetail(state, tool, event.detail);
  addBounded(step, session.tools, tool);
}

export function noteToolOutput({ state, session }: Step, event: EventOf<'tool_output'>): void {
  const tool = session.tools.find(({ call }) => call === event.call);
  const writer = tool ?? session.parks.find((park) => park.id === event.call);
  if (!writer) return;
  if (tool) tool.outputAt = later(event.time, tool.outputAt);
  session.lastOutputAt = later(event.time, session.lastOutputAt);
  const line = state.settings.keepDetails && event.detail && lastPlainLine(event.detail);
  if (line) state.outputLines.set(writer, line);
}

export function endTool(step: Step, event: EventOf<'tool_ended'>): void {
  const { session, tally } = step;
  const index = session.tools.findIndex((tool) => tool.call === event.call);
  const open = index < 0 ? undefined : session.tools.splice(index, 1)[0];
  if (event.outcome === 'error') {
    tally.add('agent_tool_failures_total', [session.agent, open?.tool ?? event.tool ?? UNKNOWN]);
  }
  if (open && !open.isPlaceholder) countFailure(session, open, event);
  answerRequests(session, event.time, (request) => request.call === event.call);
}

/** Counts how often one call has failed in a row. Any other call, or a success, starts the count again. */
function countFailure(session: Session, { signature }: OpenTool, { outcome, time }: EventOf<'tool_ended'>): void {
  const before = session.failures?.signature === signature ? (session.failures?.count ?? 0) : 0;
  session.failures =
    outcome === 'error' && signature !== undefined ? { signature, count: before + 1, at: time } : undefined;
}
