// Which tool calls begin or end a park. Only a successful result does either.
import type { Emit } from '../kit/agent.ts';
import { pushBounded, type Scope } from '../kit/decoding.ts';
import { asName, asObject, type JsonObject } from '../kit/json.ts';
import { endTask, startTask } from './background.ts';
import { asSchedule } from './cron.ts';
import { cancelTimer, createCron, type ScheduleState, scheduleWakeup } from './schedules.ts';

/** What an open call will do, for tools whose results do not say enough alone. */
interface Intent {
  call: string;
  action: 'create_cron' | 'delete_cron' | 'stop_task';
  /** A schedule, or the id of a job or task. */
  target: string | undefined;
}

export interface ParkState extends ScheduleState {
  intents: Intent[];
}
type State = ParkState & Scope;

function intentOf(call: string, tool: string | undefined, input: JsonObject | undefined): Intent | undefined {
  switch (tool) {
    case 'CronCreate':
      return { call, action: 'create_cron', target: asSchedule(input?.cron) };
    case 'CronDelete':
      return { call, action: 'delete_cron', target: asName(input?.id) };
    case 'TaskStop':
    case 'KillShell':
    case 'KillBash':
      return { call, action: 'stop_task', target: asName(input?.task_id ?? input?.shell_id) };
    default:
      return undefined;
  }
}

export function noteParkCall(
  call: string,
  tool: string | undefined,
  input: JsonObject | undefined,
  state: State,
): void {
  const intent = intentOf(call, tool, input);
  if (!intent || state.intents.some((each) => each.call === call)) return;
  pushBounded(state.intents, intent);
}

function takeIntent(call: string, { intents }: State): Intent | undefined {
  const index = intents.length === 0 ? -1 : intents.findIndex((each) => each.call === call);
  return index < 0 ? undefined : intents.splice(index, 1)[0];
}

/** `result` is the tool's structured result, which subagents' rows often lack. */
export function readParkResult(
  call: string,
  failed: boolean,
  result: JsonObject | undefined,
  state: State,
  emit: Emit,
): void {
  const intent = takeIntent(call, state);
  if (failed) return;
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
