// The fields of a transcript's rows that the decoder reads. Tool results, thinking and file contents are not among them.
import type { Fields } from '../agent.ts';

function only(names: string): Fields {
  return Object.fromEntries(names.split(' ').map((name) => [name, true]));
}

const INPUT: Fields = {
  ...only('command description reason file_path timeout cron id task_id shell_id'),
  questions: only('question'),
};

const USAGE: Fields = {
  ...only('input_tokens output_tokens cache_read_input_tokens cache_creation_input_tokens'),
  cache_creation: only('ephemeral_1h_input_tokens'),
};

const RESULT: Fields = {
  ...only(
    'id task_id taskId agentId backgroundTaskId status retrieval_status timeoutMs persistent scheduledFor stopped',
  ),
  ...only('nextFireAt recurring maxAgeMs'),
  task: only('task_id status'),
};

export const TRANSCRIPT_FIELDS: Fields = {
  ...only('type uuid timestamp sessionId isSidechain agentId cwd gitBranch entrypoint requestId requestedModel'),
  message: {
    ...only('id model stop_reason'),
    usage: USAGE,
    content: { ...only('type id name text tool_use_id is_error'), input: INPUT },
  },
  toolUseResult: RESULT,
  ...only('id querySource promptId turnOrigin rowSource isMeta isCompactSummary scheduledTaskId wakeupSource'),
  ...only('isApiErrorMessage isAbortedMidStream error quotaLimits subtype taskId taskKind prUrl toolUseId name'),
  input: INPUT,
  compactMetadata: only('postTokens'),
  attachment: { ...only('type commandMode prompt'), identity: only('modelId') },
};
