// Only a hook shows that Codex asks for approval, and nothing marks the answer. The rollout shows that it moved on.
import { isChild, type Row } from './state.ts';

/** A rollout does not repeat the hook's id for a call, so a thread has one request however many calls wait. */
export function approvalOf(thread: string): string {
  return `approval:${thread}`;
}

/** Once all of a thread's calls have returned, none of them waits for a person. */
export function closeApproval({ thread, scope, emit }: Row): void {
  if (!thread.mayAsk || thread.turn === undefined || thread.tools.length > 0) return;
  // `activity` goes by time, so a row that is read late cannot close a newer request. But it answers every request.
  const isAlone = !isChild(thread) && thread.children.length === 0 && thread.questions.length === 0;
  if (isAlone) emit({ type: 'activity', ...scope, state: 'busy' });
  else emit({ type: 'input_resolved', ...scope, request: approvalOf(thread.id) });
}

/** The hook also fires when the automatic reviewer decides, and then nobody is asked. */
export function noteReview({ thread, scope, emit }: Row): void {
  if (thread.role === 'auxiliary') emit({ type: 'input_resolved', ...scope, kind: 'permission' });
}
