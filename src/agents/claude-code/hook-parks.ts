// Parks as hooks show them: in tools' results, and in the lists that come with the end of a turn.
import type { Emit } from '../kit/agent.ts';
import { asSchedule } from '../kit/cron.ts';
import { pushBounded, type Scope } from '../kit/decoding.ts';
import { asName, asObjects, type JsonObject } from '../kit/json.ts';
import { readNotifications } from './background.ts';
import type { ParkState } from './parks.ts';
import { cancelTimer, createCron, fireTimer } from './schedules.ts';

export interface HookParks extends ParkState {
  /** Background work that has been reported and has not ended. */
  tasks: string[];
}
type State = HookParks & Scope;

/** Keeps `tasks` in step with the parks that pass through. */
export function trackingTasks(state: State, emit: Emit): Emit {
  return (event) => {
    if (event.type === 'woken' || event.type === 'park_cancelled') {
      state.tasks = state.tasks.filter((task) => task !== event.park);
    } else if (event.type === 'parked' && event.kind === 'background' && event.park !== undefined) {
      pushBounded(state.tasks, event.park);
    }
    emit(event);
  };
}

/** The hook does not say who wrote a prompt. One that starts a turn when a timer is due is taken as the timer's. */
export function readPrompt(prompt: string, startsTurn: boolean, state: State, emit: Emit): void {
  readNotifications(prompt, state, trackingTasks(state, emit));
  if (startsTurn) fireTimer({ isWakeup: false }, state, emit);
}

function reconcileTasks(listed: JsonObject[], state: State, emit: Emit): void {
  const { session, time } = state;
  const running = listed.flatMap((task) => (task.status === 'running' && asName(task.id)) || []);
  for (const park of state.tasks) if (!running.includes(park)) emit({ type: 'woken', session, time, park });
  for (const park of running) {
    if (!state.tasks.includes(park)) emit({ type: 'parked', session, time, id: park, park, kind: 'background' });
  }
}

/** Durable jobs are not listed, so only a wake-up is called off by its absence. */
function reconcileTimers(listed: JsonObject[], state: State, emit: Emit): void {
  const wakeup = state.timers.find((timer) => timer.job === undefined);
  const isAhead = wakeup !== undefined && wakeup.due > (state.time ?? wakeup.due);
  if (isAhead && listed.length === 0) cancelTimer(undefined, state, emit);
  for (const { id, schedule, recurring, loop, next_fire_at: nextFireAt } of listed) {
    if (loop === true || nextFireAt === undefined) continue;
    createCron(asSchedule(schedule), { id, recurring, nextFireAt }, state, emit);
  }
}

/** Adds the waits whose start was missed, and ends those that are no longer listed. Older versions list neither. */
export function reconcileParks(stop: JsonObject, state: State, emit: Emit): void {
  const { background_tasks: tasks, session_crons: crons } = stop;
  if (Array.isArray(tasks)) reconcileTasks(asObjects(tasks), state, trackingTasks(state, emit));
  if (Array.isArray(crons)) reconcileTimers(asObjects(crons), state, emit);
}
