// Tool calls, and the questions that a tool's result answers.
import { requireName } from '../kit/decoding.ts';
import { asName, asObject, asSeconds, asText, type JsonObject } from '../kit/json.ts';
import { common, forget, LEAD, nextId, remember, type Scene } from './run.ts';
import { beginWork, openTurn, SCOPE_REVIEW } from './turns.ts';

/** Lanes run side by side, and each numbers its own calls. */
function callKey(id: unknown, field: string, { lane }: Scene): string {
  const name = requireName(id, `${field} is not a name`);
  return lane === undefined ? name : `${lane}\n${name}`;
}

export function readToolStart(event: JsonObject, scene: Scene): void {
  const { call_id, name, input } = asObject(event.call) ?? {};
  const call = callKey(call_id, 'call.call_id', scene);
  const { timeout_secs, command, path } = asObject(input) ?? {};
  beginWork(scene);
  scene.run.failingLane = undefined;
  remember(scene.run.openCalls, call);
  scene.emit({
    type: 'tool_started',
    ...common(scene),
    id: nextId(scene, 'tool'),
    call,
    tool: asName(name),
    timeout_seconds: asSeconds(timeout_secs),
    detail: asText(command) ?? asText(path),
  });
}

export function readToolResult(event: JsonObject, scene: Scene): void {
  const call = callKey(event.call_id, 'call_id', scene);
  const outcome = asObject(event.output)?.error == null ? 'ok' : 'error';
  if (scene.run.turn === undefined) openTurn(scene);
  forget(scene.run.openCalls, call);
  scene.emit({ type: 'tool_ended', ...common(scene), id: nextId(scene, 'result'), call, outcome });
}

function ask(scene: Scene, call: string, kind: 'question' | 'permission', detail?: string): void {
  beginWork(scene);
  remember(scene.run.openCalls, call);
  scene.emit({ type: 'input_requested', ...common(scene), request: call, call, kind, detail });
}

export function readQuestion(event: JsonObject, scene: Scene): void {
  ask(scene, callKey(event.id, 'id', scene), 'question', asText(event.question));
}

export function readHunkReview(event: JsonObject, scene: Scene): void {
  ask(scene, callKey(asObject(event.proposal)?.id, 'proposal.id', scene), 'permission');
}

export function readScopeReview(_event: JsonObject, scene: Scene): void {
  openTurn(scene);
  scene.run.scopeReviewLane = scene.lane ?? LEAD;
  scene.emit({ type: 'input_requested', ...common(scene), request: SCOPE_REVIEW, kind: 'permission' });
}
