// Parks on background work: shells, Monitors and subagents. Each is named by its task id.
import type { Emit, ToolOutput } from '../kit/agent.ts';
import { type Scope, scopeOf } from '../kit/decoding.ts';
import { asName, asSeconds, type JsonObject } from '../kit/json.ts';

const NOTIFICATION_TAG = '<task-notification>';
/** The one-line tags that open a notification. What follows them is the task's own text, which may quote any tag. */
const HEADER =
  /(?:^|<\/task-notification>)\s*<task-notification>((?:\s*<(?!summary|event|result)([a-z_-]+)>[^<\n]*<\/\2>)+)/g;
const TASK_ID = /<task-id>([^<]+)/g;
const TOOL_USE_ID = /<tool-use-id>([^<]+)/;
const STATUS = /<status>([^<]+)/;

/** Parks if a tool's result says that it left work running. */
export function startTask(call: string, result: JsonObject, at: Scope, emit: Emit): void {
  const monitor = result.timeoutMs === undefined ? undefined : asName(result.taskId);
  const agent = result.status === 'async_launched' ? asName(result.agentId ?? result.taskId) : undefined;
  const park = asName(result.backgroundTaskId) ?? monitor ?? agent;
  if (park === undefined) return;
  const expires = monitor !== undefined && result.persistent !== true;
  emit({
    type: 'parked',
    ...scopeOf(at),
    id: call,
    park,
    kind: 'background',
    deadline_seconds: (expires && asSeconds(result.timeoutMs, 1000)) || undefined,
    // A Monitor's output is delivered to the model, so it shows that the session lives. A shell's does not.
    streams_output: monitor !== undefined,
  });
}

/** Ends a task's park if the status is a final one. `call` is the tool call that started it. */
export function endTask(park: string, call: string | undefined, status: unknown, at: Scope, emit: Emit): void {
  if (typeof status !== 'string' || status === 'running' || status === 'pending') return;
  const type = status === 'stopped' ? 'park_cancelled' : 'woken';
  emit({ type, ...scopeOf(at), id: `${park}:${call ?? ''}`, park });
}

/** Reads the prompt by which the CLI tells the model of a task. One with no status is a Monitor's output. */
export function readNotifications(text: string, at: Scope, emit: Emit): void {
  if (!text.includes(NOTIFICATION_TAG)) return;
  for (const [, header = ''] of text.matchAll(HEADER)) {
    const status = STATUS.exec(header)?.[1];
    for (const [, id] of header.matchAll(TASK_ID)) {
      const task = asName(id);
      if (task === undefined) continue;
      if (status) endTask(task, asName(TOOL_USE_ID.exec(header)?.[1]), status, at, emit);
      else emit({ type: 'tool_output', ...scopeOf(at), call: task });
    }
  }
}

/** The live output of Bash and Monitor: `<tmp>/claude-<uid>/<project>/<session>/tasks/<task id>.output`. */
export const taskOutput: ToolOutput = {
  bases: (env) => [env.CLAUDE_CODE_TMPDIR, env.TMPDIR, '/tmp'].flatMap((folder) => folder || []),
  folder: (session) => [/^claude(?:-\d+)?$/, /^/, session, 'tasks'],
  taskOf: (file) => /^(.+)\.output$/.exec(file)?.[1],
};
