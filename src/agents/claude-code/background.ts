// Parks on background work: shells, Monitors and subagents. Each is named by its task id.
import type { Emit, ToolOutput } from '../kit/agent.ts';
import { pushBounded, type Scope, scopeOf } from '../kit/decoding.ts';
import { asName, asSeconds, asText, type JsonObject } from '../kit/json.ts';

const NOTIFICATION_TAG = '<task-notification>';
/** The one-line tags that open a notification. What follows them is the task's own text, which may quote any tag. */
const HEADER =
  /(?:^|<\/task-notification>)\s*<task-notification>((?:\s*<(?!summary|event|result)([a-z_-]+)>[^<\n]*<\/\2>)+)/g;
const TASK_ID = /<task-id>([^<]+)/g;
const TOOL_USE_ID = /<tool-use-id>([^<]+)/;
const STATUS = /<status>([^<]+)/;
/** SendMessage's result, in versions that give no `resumedAgentId`. */
const RESUMED_AGENT = /^Agent "([\w-]+)" .{0,200}\bresumed .{0,40}in the background/;
const OUTPUT_FILE = /[/\\]([\w-]+)\.output\b/;

export interface TaskState {
  /** The work that the main loop has started, and has not been told the end of. */
  awaitedTasks?: { task: string; resumedBy?: string | undefined }[];
}
type State = TaskState & Scope;

function resumedAgent(result: JsonObject): string | undefined {
  const message = asText(result.message) ?? '';
  const named = RESUMED_AGENT.exec(message)?.[1];
  // The message may call the agent by a name, but its output file has the id.
  return asName(result.resumedAgentId ?? (named && (OUTPUT_FILE.exec(message)?.[1] ?? named)));
}

/** Parks if a tool's result says that it left work running. */
export function startTask(call: string, result: JsonObject, at: State, emit: Emit): void {
  const monitor = result.timeoutMs === undefined ? undefined : asName(result.taskId);
  const agent = result.status === 'async_launched' ? asName(result.agentId ?? result.taskId) : undefined;
  const resumed = resumedAgent(result);
  const park = asName(result.backgroundTaskId) ?? monitor ?? agent ?? resumed;
  if (park === undefined) return;
  if (at.subagent === undefined) {
    at.awaitedTasks = at.awaitedTasks?.filter(({ task }) => task !== park) ?? [];
    pushBounded(at.awaitedTasks, { task: park, resumedBy: resumed && call });
  }
  const expires = monitor !== undefined && result.persistent !== true;
  emit({
    type: 'parked',
    ...scopeOf(at),
    id: call,
    park,
    kind: 'background',
    awaited: result.backgroundTaskId === undefined || undefined,
    deadline_seconds: (expires && asSeconds(result.timeoutMs, 1000)) || undefined,
    // A Monitor's output is delivered to the model, so it shows that the session lives. A shell's does not.
    streams_output: monitor !== undefined,
  });
}

/** Ends a task's park if the status is a final one. `call` is the tool call that started it. */
export function endTask(park: string, call: string | undefined, status: unknown, at: State, emit: Emit): void {
  if (typeof status !== 'string' || status === 'running' || status === 'pending') return;
  const type = status === 'stopped' ? 'park_cancelled' : 'woken';
  const awaited = at.awaitedTasks?.find(({ task }) => task === park);
  if (awaited) at.awaitedTasks = at.awaitedTasks?.filter((each) => each !== awaited);
  // A resumed agent's notification may name the same call as its first did, and must not pass for a repeat.
  emit({ type, ...scopeOf(at), id: `${park}:${awaited?.resumedBy ?? call ?? ''}`, park });
}

function notificationsIn(text: string): { task: string; call?: string | undefined; status?: string | undefined }[] {
  if (!text.includes(NOTIFICATION_TAG)) return [];
  return [...text.matchAll(HEADER)].flatMap(([, header = '']) => {
    const about = { call: asName(TOOL_USE_ID.exec(header)?.[1]), status: STATUS.exec(header)?.[1] };
    return [...header.matchAll(TASK_ID)].flatMap(([, id]) => asName(id) ?? []).map((task) => ({ task, ...about }));
  });
}

/**
 * Whether a queued prompt should wake the main loop. The notice of a subagent's task is queued there too, but nothing
 * delivers it once that subagent has returned. Nor is one delivered for a task that was killed as the CLI quit.
 */
export function isAwaitedNotice(text: string, { awaitedTasks = [] }: State): boolean {
  return notificationsIn(text).some(
    ({ task, status }) =>
      (status === 'completed' || status === 'failed') && awaitedTasks.some((each) => each.task === task),
  );
}

/** Reads the prompt by which the CLI tells the model of a task. One with no status is a Monitor's output. */
export function readNotifications(text: string, at: State, emit: Emit): void {
  for (const { task, call, status } of notificationsIn(text)) {
    if (status) endTask(task, call, status, at, emit);
    else emit({ type: 'tool_output', ...scopeOf(at), call: task });
  }
}

/** The live output of Bash and Monitor: `<tmp>/claude-<uid>/<project>/<session>/tasks/<task id>.output`. */
export const taskOutput: ToolOutput = {
  bases: (env) => [env.CLAUDE_CODE_TMPDIR, env.TMPDIR, '/tmp'].flatMap((folder) => folder || []),
  folder: (session) => [/^claude(?:-\d+)?$/, /^/, session, 'tasks'],
  taskOf: (file) => /^(.+)\.output$/.exec(file)?.[1],
};
