// Hands each type of event to the code that knows it.
import type { EventOf, SessionEvent } from '../events/event.ts';
import type { TotalName } from './counters.ts';
import { UNKNOWN } from './labels.ts';
import { endSession, noteFacts, startSession } from './lifecycle.ts';
import { cancelPark, openPark, wakePark } from './parks.ts';
import { notePullRequest } from './pull-requests.ts';
import { noteActivity, requestInput, resolveInput } from './requests.ts';
import { later } from './session.ts';
import type { Step } from './state.ts';
import { endTool, noteToolOutput, startTool } from './tools.ts';
import { dequeueWake, endTurn, queueWake, startTurn } from './turns.ts';
import { noteContext } from './usage.ts';

/** A subagent's own start and end are not the session's. */
const PARENT_ONLY: ReadonlySet<string> = new Set([
  'session_ended',
  'turn_started',
  'turn_ended',
  'activity',
  'wake_queued',
]);

/** Model calls do not come this way: `usage.ts` takes them, with the amounts that are new. */
export function dispatch(step: Step, event: SessionEvent): void {
  if (event.subagent !== undefined && PARENT_ONLY.has(event.type)) return;
  const { state, session, tally } = step;
  switch (event.type) {
    case 'session_started':
      (event.subagent === undefined ? startSession : noteFacts)(step, event);
      break;
    case 'session_info':
      noteFacts(step, event);
      break;
    case 'session_ended':
      endSession(step, event);
      break;
    case 'session_dismissed':
      session.dismissedAt = later(event.time, session.lastSolidAt);
      session.newDismissals = (session.newDismissals ?? 0) + 1;
      break;
    case 'turn_started':
      startTurn(step, event);
      break;
    case 'turn_ended':
      endTurn(step, event);
      break;
    case 'activity':
      noteActivity(step, event);
      break;
    case 'model_retry':
      tally.add('model_retries_total', [session.agent, ...state.settings.owners.of(session)]);
      break;
    case 'stage':
      tally.add('agent_stages_total', [session.agent]);
      break;
    case 'loop_detected':
      tally.add('agent_loops_detected_total', [session.agent]);
      break;
    case 'context':
    case 'compaction':
      noteContext(step, event);
      break;
    case 'tool_started':
      startTool(step, event);
      break;
    case 'tool_output':
      noteToolOutput(step, event);
      break;
    case 'tool_ended':
      endTool(step, event);
      break;
    case 'input_requested':
      requestInput(step, event);
      break;
    case 'input_resolved':
      resolveInput(step, event);
      break;
    case 'parked':
      openPark(step, event);
      break;
    case 'woken':
      wakePark(step, event);
      break;
    case 'park_cancelled':
      cancelPark(step, event);
      break;
    case 'wake_queued':
      queueWake(session, event.time);
      break;
    case 'wake_dequeued':
      dequeueWake(session, event.time);
      break;
    case 'pull_request':
      notePullRequest(step, event);
      break;
    case 'tally':
      addTally(step, event);
      break;
    case 'heartbeat':
    case 'model_call':
    case 'cost':
    case 'turn_may_be_over':
      break;
    default:
      event satisfies never;
  }
}

function addTally({ state, session, tally }: Step, event: EventOf<'tally'>): void {
  const counts: [TotalName, number | undefined, ...string[]][] = [
    ['model_retries_total', event.retries, ...state.settings.owners.of(session)],
    ['agent_tool_calls_total', event.tool_calls, UNKNOWN],
    ['agent_tool_failures_total', event.tool_failures, UNKNOWN],
    ['agent_stages_total', event.stages],
    ['agent_loops_detected_total', event.loops],
    ['parked_spans_total', event.parks, 'poll'],
    ['parked_spans_woken_total', event.parks_woken, 'poll'],
    ['parked_spans_abandoned_total', Math.max(0, (event.parks ?? 0) - (event.parks_woken ?? 0)), 'poll'],
    ['parked_polls_total', event.park_polls, 'poll'],
    ['parked_deadline_secs_total', event.park_deadline_seconds, 'poll'],
  ];
  for (const [name, amount, ...labels] of counts) if (amount) tally.add(name, [session.agent, ...labels], amount);
}
