import { HOME, PROJECT, write } from '../machine.ts';
import { type Driver, type ModelApi, sse } from './driver.ts';

const METADATA = 'x-codex-turn-metadata';

interface Body {
  generate?: boolean;
  client_metadata?: Record<string, string>;
  input?: { type?: string }[];
  text?: { format?: { schema?: { properties?: object } } };
}

/** OpenAI's Responses API. */
const api: ModelApi<Body> = {
  kindOf({ url, headers, body }) {
    if (!url.includes('/responses')) return undefined;
    const metadata = JSON.parse(String(body.client_metadata?.[METADATA] ?? headers[METADATA] ?? '{}'));
    const isTurn = (metadata.request_kind ?? 'turn') === 'turn' && (metadata.thread_source ?? 'user') === 'user';
    return isTurn && body.generate !== false ? 'turn' : 'side';
  },
  wire({ body }, id, asksApproval) {
    const message = { type: 'message', id: `msg_${id}`, role: 'assistant', phase: 'final_answer', content: [] };
    const call = { type: 'custom_tool_call', id: `ctc_${id}`, call_id: `call_${id}`, name: 'exec', input: '' };
    const usage = { input_tokens: 900, output_tokens: 40, total_tokens: 940 };
    const open = (item: object) => sse('response.output_item.added', { output_index: 0, item });
    const end = (item: object) =>
      sse('response.output_item.done', { output_index: 0, item }) +
      sse('response.completed', { response: { id: `resp_${id}`, status: 'completed', usage } });
    const exec = (tool: string, args: object) =>
      open(call) +
      end({
        ...call,
        input: `// @exec: {"yield_time_ms": 300000}\ntext(await tools.${tool}(${JSON.stringify(args)}));`,
      });
    // A command gives its call back after 30 s at most, with an id by which the model then polls it.
    const outputs = JSON.stringify(body.input?.filter((item) => item.type?.endsWith('_output')) ?? []);
    const running = [...outputs.matchAll(/session_id\W+(\d+)/g)].at(-1)?.[1];
    const escalation = asksApproval && { sandbox_permissions: 'require_escalated', justification: 'Run it?' };
    const wantedFields = Object.keys(body.text?.format?.schema?.properties ?? {});
    return {
      start: sse('response.created', { response: { id: `resp_${id}`, status: 'in_progress' } }),
      ping: sse('keepalive', { sequence_number: 2 }),
      openText: open(message),
      text: (delta) =>
        sse('response.output_text.delta', { output_index: 0, item_id: message.id, content_index: 0, delta }),
      endText: (text) => end({ ...message, content: [{ type: 'output_text', text }] }),
      toolInput: {
        open: open(call),
        piece: (delta) => sse('response.custom_tool_call_input.delta', { output_index: 0, item_id: call.id, delta }),
      },
      shell: (cmd, tty) =>
        running
          ? exec('write_stdin', { session_id: Number(running), chars: '', yield_time_ms: 300_000 })
          : exec('exec_command', { cmd, yield_time_ms: 30_000, ...(tty && { tty }), ...escalation }),
      isPolling: running !== undefined,
      sideAnswer: JSON.stringify(Object.fromEntries(wantedFields.map((field) => [field, 'Shop']))),
      statuses: { overloaded: 503, retryAfter: 503 },
      error: () => ({ error: { message: 'The server had an error.', type: 'server_error', code: null } }),
    };
  },
};

export const codex: Driver = {
  ...api,
  npm: { name: '@openai/codex', version: '0.177.4' },
  configure({ url, has, noise }) {
    const noiseConfig =
      noise &&
      `[mcp_servers.notes]
url = "${noise.mcp}"
[otel]
exporter = { otlp-http = { endpoint = "${noise.otlp}/v1/logs", protocol = "json" } }`;
    const config = `model_provider = "mock"
sandbox_mode = "workspace-write"
check_for_update_on_startup = false
analytics = { enabled = false }
feedback = { enabled = false }
[features]
apps = false
plugins = false
remote_plugin = false
daemon_updates = false
in_app_updates = false
[model_providers.mock]
name = "mock"
base_url = "${url}/v1"
env_key = "MOCK_API_KEY"
wire_api = "responses"
supports_websockets = ${has('ws')}
[projects."${PROJECT}"]
trust_level = "trusted"
${noiseConfig ?? ''}
`;
    write(`${HOME}/.codex/config.toml`, config);
    return { MOCK_API_KEY: 'dummy' };
  },
  headless: (prompt) => ['codex', 'exec', prompt],
  tui: {
    command: (has) => (has('nodaemon') ? 'codex --no-daemon' : 'codex'),
    ready: /›.*(shortcuts|shop)/s,
    asks: /Yes, proceed/,
    approveKey: 'y',
  },
};
