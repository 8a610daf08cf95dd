// The fields of a transcript's rows that are read, and readers for those that several channels share.
// Thinking, file contents and tool results, apart from refusals, are not among them.
import { type Fields, INPUT_HASH, StartingWith, UnusedIf, whole } from '../kit/fields.ts';
import { asName, asObjects, asText, type JsonObject } from '../kit/json.ts';

/** Rows that no metric needs. */
export const IGNORED_TYPES: ReadonlySet<unknown> = new Set([
  'api-request-blob',
  'api-request-route',
  'api-request-shape',
  'agent-color',
  'agent-name',
  'agent-setting',
  'ai-title',
  'atis-latch',
  'bridge-session',
  'custom-title',
  'declined-call',
  'file-history-delta',
  'file-history-snapshot',
  'fork-context-ref',
  'frame-link',
  'last-prompt',
  'mode',
  'summary',
  'tag',
  'tools-used',
  // A workflow's journal.
  'launched',
  'result',
  'started',
]);
export const USED_ATTACHMENTS: ReadonlySet<unknown> = new Set(['model', 'queued_command']);
/** How the result of a call that a person refused begins. */
export const REFUSAL_START = 'The user doesn';

const INPUT: Fields = {
  ...whole('command description reason file_path timeout cron id task_id shell_id'),
  questions: whole('question'),
  [INPUT_HASH]: 'hash',
};

const COUNTS: Fields = {
  ...whole('input_tokens output_tokens cache_read_input_tokens cache_creation_input_tokens'),
  cache_creation: whole('ephemeral_1h_input_tokens'),
};

const USAGE: Fields = {
  ...COUNTS,
  ...whole('speed service_tier inference_geo'),
  server_tool_use: whole('web_search_requests'),
  iterations: { ...COUNTS, ...whole('type model speed') },
};

const RESULT: Fields = {
  ...whole(
    'id task_id taskId agentId backgroundTaskId status retrieval_status timeoutMs persistent scheduledFor stopped',
  ),
  ...whole('nextFireAt recurring maxAgeMs resumedAgentId message'),
  task: whole('task_id status'),
};

const MESSAGE: Fields = {
  ...whole('id model stop_reason'),
  usage: USAGE,
  content: {
    ...whole('type id name text tool_use_id is_error'),
    input: INPUT,
    content: new StartingWith(REFUSAL_START),
  },
};

const PROGRESS: Fields = {
  hookEvent: new UnusedIf('not among', new Set(['Stop'])),
  ...whole('type agentId output totalLines totalBytes'),
  message: { ...whole('type requestId'), timestamp: 'time', message: MESSAGE },
};

export const TRANSCRIPT_FIELDS: Fields = {
  type: new UnusedIf('among', IGNORED_TYPES),
  timestamp: 'time',
  ...whole('uuid sessionId isSidechain agentId cwd gitBranch entrypoint requestId requestedModel'),
  message: MESSAGE,
  toolUseResult: RESULT,
  ...whole('id querySource promptId turnOrigin rowSource isMeta isCompactSummary scheduledTaskId wakeupSource'),
  ...whole('isApiErrorMessage isAbortedMidStream error quotaLimits subtype taskId taskKind prUrl toolUseId name'),
  ...whole('version permissionMode content operation hookErrors preventedContinuation parentToolUseID'),
  input: INPUT,
  data: PROGRESS,
  compactMetadata: whole('postTokens trigger'),
  attachment: {
    type: new UnusedIf('not among', USED_ATTACHMENTS),
    ...whole('commandMode prompt'),
    identity: whole('modelId'),
  },
};

const INTERACTIVE_ENTRYPOINTS = new Set(['cli', 'claude-vscode', 'claude-desktop']);

/** `entrypoint` is all that tells print mode from a terminal: the registry's `kind` is `interactive` for both. */
export function modeOf(row: JsonObject): 'headless' | 'interactive' | undefined {
  const entrypoint = asName(row.entrypoint);
  if (entrypoint === undefined) return undefined;
  if (INTERACTIVE_ENTRYPOINTS.has(entrypoint)) return 'interactive';
  return entrypoint.startsWith('sdk-') || entrypoint === 'claude-code-github-action' ? 'headless' : undefined;
}

/** The texts of a message's content, which is either a string or a list of blocks. */
export function textsOf(content: unknown): string[] {
  if (typeof content === 'string') return [content];
  return asObjects(content).flatMap((block) => (block.type === 'text' ? (asText(block.text) ?? []) : []));
}
