// `item_completed` rows: what the user interface showed.
import { pushBounded } from '../kit/decoding.ts';
import { asName, asObject, asObjects, asText, type JsonObject } from '../kit/json.ts';
import { noteAnswer } from './calls.ts';
import { heartbeat, type Row } from './state.ts';
import { noteFailedItem } from './tools.ts';

export function decodeModelOutput(row: Row): void {
  noteAnswer(row);
  heartbeat(row);
}

/** Whatever the person says next is taken as the answer to the questions that did not block the turn. */
export function decodeUserMessage({ thread, scope, emit }: Row): void {
  for (const request of thread.questions.splice(0)) emit({ type: 'input_resolved', ...scope, request });
  emit({ type: 'heartbeat', ...scope });
}

function decodeOpenQuestion({ thread, scope, emit }: Row, item: JsonObject): void {
  const request = asName(item.id);
  const [question] = asObjects(item.questions);
  // Nobody can answer a headless run, and an open question would hide its hang.
  if (request === undefined || question === undefined || thread.facts.mode === 'headless') return;
  pushBounded(thread.questions, request);
  emit({ type: 'input_requested', ...scope, request, kind: 'question', detail: asText(question.title) });
}

function decodeChildActivity({ thread, scope, emit }: Row, item: JsonObject): void {
  const child = asName(item.agent_thread_id);
  if (child === undefined) return;
  if (item.kind === 'started') pushBounded(thread.children, child);
  else if (item.kind === 'completed' || item.kind === 'interrupted') {
    thread.children = thread.children.filter((each) => each !== child);
    if (thread.turn === undefined) emit({ type: 'woken', ...scope, park: child });
  }
}

export function decodeItem(row: Row): void {
  const item = asObject(row.payload.item);
  if (item === undefined) return;
  if (item.type === 'AgentMessage' && item.delivery === 'async') decodeOpenQuestion(row, item);
  else if (item.type === 'AgentMessage' || item.type === 'Reasoning' || item.type === 'Plan') decodeModelOutput(row);
  else if (item.type === 'UserMessage') decodeUserMessage(row);
  else if (item.type === 'SubAgentActivity') decodeChildActivity(row, item);
  else if (item.status === 'failed' || item.status === 'declined') noteFailedItem(row, item);
}
