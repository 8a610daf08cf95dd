// The fields of a rollout's rows that are read. Instructions, prompts, reasoning and most of each output are not.
import { Abridged, type Fields, StartingWith, WholeUnless, whole } from '../kit/fields.ts';
import { HEADER_LENGTH, PATCH_START } from './tools.ts';

/** How the message that records a command which the user ran with `!` begins. */
export const SHELL_START = '<user_shell_command>';

const USAGE = whole('input_tokens cached_input_tokens cache_write_input_tokens output_tokens');
const WINDOW = whole('used_percent window_minutes resets_at resets_in_seconds');

const META: Fields = {
  ...whole(`id timestamp cwd cli_version source thread_source session_id parent_thread_id forked_from_id
    subagent_history_start_ordinal`),
  history_base: {},
  git: whole('branch'),
};

const TURNS: Fields = {
  ...whole('turn_id started_at model model_context_window approval_policy approvals_reviewer'),
  sandbox_policy: whole('type'),
  permission_profile: whole('type'),
  turn_attribution: whole('turn_trigger'),
  error: whole('codex_error_info'),
};

const CALLS: Fields = {
  ...whole('response_id service_tier compaction_response_id window_id'),
  usage: USAGE,
  token_usage: USAGE,
  guardian: whole('model'),
  thread_settings: whole('service_tier'),
  info: {
    total_token_usage: USAGE,
    last_token_usage: { ...USAGE, total_tokens: true },
    model_context_window: true,
  },
  rate_limits: { limit_id: true, primary: WINDOW, secondary: WINDOW, credits: whole('has_credits') },
};

const TOOLS: Fields = {
  ...whole('call_id name namespace arguments action status success'),
  input: new StartingWith(PATCH_START, 'hashed'),
  output: new Abridged(HEADER_LENGTH, { text: new Abridged(HEADER_LENGTH) }),
  result: { Ok: whole('isError'), Err: true },
};

const MESSAGES: Fields = {
  ...whole('role phase'),
  content: { text: new StartingWith(SHELL_START) },
  item: { ...whole('type id status phase delivery kind agent_thread_id'), questions: whole('title') },
};

/** Takes the types of row, and of payload, that the decoder knows. */
export function rolloutFields(rows: Iterable<unknown>, payloads: Iterable<unknown>): Fields {
  return {
    timestamp: 'time',
    ordinal: true,
    type: new WholeUnless(new Set(rows)),
    payload: { type: new WholeUnless(new Set(payloads)), ...META, ...TURNS, ...CALLS, ...TOOLS, ...MESSAGES },
  };
}
