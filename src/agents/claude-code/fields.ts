// The fields of a transcript's rows that the decoder reads. Tool results, thinking and file contents are not among them.
import { type Fields, UnusedIf } from '../kit/agent.ts';
import { IGNORED_TYPES, USED_ATTACHMENTS } from './unused-rows.ts';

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
