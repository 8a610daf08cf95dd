// The fields of a transcript's rows that are read, and readers for those that several channels share.
// Tool results, thinking and file contents are not among them.
import { type Fields, UnusedIf } from '../kit/agent.ts';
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
  'custom-title',
  'declined-call',
  'file-history-snapshot',
  'last-prompt',
  'mode',
  'permission-mode',
  'progress',
  'queue-operation',
  'summary',
  'tag',
  'tools-used',
]);
export const USED_ATTACHMENTS: ReadonlySet<unknown> = new Set(['model', 'queued_command']);

function whole(names: string): Fields {
  return Object.fromEntries(names.split(' ').map((name) => [name, true]));
}

const INPUT: Fields = {
  ...whole('command description reason file_path timeout cron id task_id shell_id'),
  questions: whole('question'),
};

const USAGE: Fields = {
  ...whole('input_tokens output_tokens cache_read_input_tokens cache_creation_input_tokens'),
  cache_creation: whole('ephemeral_1h_input_tokens'),
};

const RESULT: Fields = {
  ...whole(
    'id task_id taskId agentId backgroundTaskId status retrieval_status timeoutMs persistent scheduledFor stopped',
  ),
  ...whole('nextFireAt recurring maxAgeMs'),
  task: whole('task_id status'),
};

export const TRANSCRIPT_FIELDS: Fields = {
  type: new UnusedIf('among', IGNORED_TYPES),
  timestamp: 'time',
  ...whole('uuid sessionId isSidechain agentId cwd gitBranch entrypoint requestId requestedModel'),
  message: {
    ...whole('id model stop_reason'),
    usage: USAGE,
    content: { ...whole('type id name text tool_use_id is_error'), input: INPUT },
  },
  toolUseResult: RESULT,
  ...whole('id querySource promptId turnOrigin rowSource isMeta isCompactSummary scheduledTaskId wakeupSource'),
  ...whole('isApiErrorMessage isAbortedMidStream error quotaLimits subtype taskId taskKind prUrl toolUseId name'),
  input: INPUT,
  compactMetadata: whole('postTokens'),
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
