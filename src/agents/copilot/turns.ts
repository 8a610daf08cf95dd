// A person's turn has no records of its own: it runs from a prompt to the end of the step that answers it.
import type { Outcome } from '../../events/event.ts';
import { parkOnLimit } from './parks.ts';
import type { Row } from './state.ts';

/** The start or end of a turn withdraws every request, but a background subagent's is still on screen. */
function repeatRequests({ state, scope, emit }: Row): void {
  for (const request of state.requests) emit({ type: 'input_requested', ...scope, ...request });
}

/** `/compact` runs outside any turn. */
export function setCompacting({ state, scope, emit }: Row, isCompacting: boolean): void {
  if (isCompacting === Boolean(state.isCompacting)) return;
  state.isCompacting = isCompacting;
  emit({ type: 'activity', ...scope, state: isCompacting ? 'busy' : 'idle' });
}

/** A prompt in the middle of a turn only steers it. */
export function continueTurn(row: Row): void {
  const { id, state, scope, emit } = row;
  if (state.isInTurn || scope.subagent !== undefined) {
    emit({ type: 'heartbeat', ...scope });
    return;
  }
  setCompacting(row, false);
  state.isInTurn = true;
  emit({ type: 'turn_started', ...scope, id });
  repeatRequests(row);
}

export function endTurn(row: Row, outcome: Outcome): void {
  const { id, state, scope, emit } = row;
  if (!state.isInTurn || scope.subagent !== undefined) return;
  state.isInTurn = false;
  state.main = {};
  emit({ type: 'turn_ended', ...scope, id, outcome });
  repeatRequests(row);
}

export function endStep(row: Row): void {
  const { thread, scope, emit } = row;
  const { response, hasFailed } = thread.step ?? {};
  thread.step = undefined;
  if (response === 'answer') endTurn(row, 'completed');
  else if (hasFailed && !response) endTurn(row, 'failed');
  // Another step, an error or an abort follows at once, unless a tool or a hook stopped the turn.
  else if (scope.subagent === undefined) emit({ type: 'turn_may_be_over', ...scope });
}

/** An error that fails a turn comes after its last step. One that belongs to no prompt fails nothing. */
export function noteError(row: Row): void {
  const { data, thread, scope, emit } = row;
  if (scope.subagent !== undefined) return;
  if (thread.step) {
    thread.step.hasFailed = true;
    emit({ type: 'turn_may_be_over', ...scope, outcome: 'failed' });
    parkOnLimit(row);
    return;
  }
  if (data.originatingMessageId !== undefined) continueTurn(row);
  if (row.state.isInTurn) parkOnLimit(row);
  endTurn(row, 'failed');
}
