// Which tool calls begin or end a park. Only a successful result does either.
import type { Emit } from '../kit/agent.ts';
import { asSchedule } from '../kit/cron.ts';
import { pushBounded, type Scope } from '../kit/decoding.ts';
import { asName, asObject, type JsonObject } from '../kit/json.ts';
import { endTask, startTask, type TaskState } from './background.ts';
import { cancelTimer, createCron, type ScheduleState, scheduleWakeup } from './schedules.ts';

const STOP_TOOLS: ReadonlySet<unknown> = new Set(['TaskStop', 'KillShell', 'KillBash']);

/** What an open call will do, for tools whose results do not say enough alone. */
interface Intent {
  call: string;
  action: 'create_cron' | 'delete_cron' | 'stop_task';
  /** A schedule, or the id of a job or task. */
  target: string | undefined;
}

export interface ParkState extends ScheduleState, TaskState {
  intents: Intent[];
}
type State = ParkState & Scope;

export function noteParkCall(call: string, tool: unknown, input: JsonObject | undefined, { intents }: State): void {
  const intend = (action: Intent['action'], target: string | undefined): void => {
    if (!intents.some((each) => each.call === call)) pushBounded(intents, { call, action, target });
  };
  if (tool === 'CronCreate') intend('create_cron', asSchedule(input?.cron));
  else if (tool === 'CronDelete') intend('delete_cron', asName(input?.id));
  else if (STOP_TOOLS.has(tool)) intend('stop_task', asName(input?.task_id ?? input?.shell_id));
}

export function takeIntent(call: string, { intents }: State): Intent | undefined {
  const index = intents.findIndex((each) => each.call === call);
  return index < 0 ? undefined : intents.splice(index, 1)[0];
}

/** For a call that succeeded. `result` is the tool's structured result, which subagents' rows often lack. */
export function readParkResult(call: string, result: JsonObject | undefined, state: State, emit: Emit): void {
  const intent = takeIntent(call, state);
  if (intent?.action === 'stop_task') {
    const task = asName(result?.task_id) ?? intent.target;
    if (task !== undefined) endTask(task, call, 'stopped', state, emit);
  } else if (intent?.action === 'delete_cron') {
    if (intent.target !== undefined) cancelTimer(intent.target, state, emit);
  } else if (result === undefined) {
    return;
  } else if (intent?.action === 'create_cron') {
    createCron(intent.target, result, state, emit);
  } else if (result.scheduledFor !== undefined) {
    scheduleWakeup(call, result, state, emit);
  } else if (result.retrieval_status !== undefined) {
    // TaskOutput: the model is not notified of a task whose end it has fetched itself.
    const task = asObject(result.task);
    const park = asName(task?.task_id);
    if (park !== undefined) endTask(park, call, task?.status, state, emit);
  } else {
    startTask(call, result, state, emit);
  }
}
