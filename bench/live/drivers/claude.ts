import { HOME, PROJECT, write } from '../machine.ts';
import { type Driver, type ModelApi, sse } from './driver.ts';

const KEY = 'dummy-key-for-the-mock-server';

interface Body {
  model?: string;
  stream?: boolean;
  max_tokens?: number;
  tools?: unknown[];
  messages?: { content: string | { text?: string }[] }[];
}

/** Anthropic's Messages API. */
const api: ModelApi<Body> = {
  kindOf({ url, body }) {
    if (!/\/v1\/messages(\?|$)/.test(url)) return undefined;
    const content = body.messages?.at(-1)?.content ?? '';
    const last = typeof content === 'string' ? content : content.map((block) => block.text).join('\n');
    return body.max_tokens === 1 || !body.tools?.length || /SUGGESTION MODE|stepped away/i.test(last) ? 'side' : 'turn';
  },
  wire({ body }, id) {
    const message = { id: `msg_${id}`, type: 'message', role: 'assistant', model: body.model };
    const open = (block: object) => sse('content_block_start', { index: 0, content_block: block });
    const openTool = (name: string) => open({ type: 'tool_use', id: `toolu_${id}`, name, input: {} });
    const delta = (delta: object) => sse('content_block_delta', { index: 0, delta });
    const input = (json: string) => delta({ type: 'input_json_delta', partial_json: json });
    const end = (reason: string) =>
      sse('content_block_stop', { index: 0 }) +
      sse('message_delta', { delta: { stop_reason: reason }, usage: { output_tokens: 40 } }) +
      sse('message_stop', {});
    const usage = { input_tokens: 900, output_tokens: 1 };
    return {
      start: sse('message_start', { message: { ...message, content: [], stop_reason: null, usage } }),
      ping: 'event: ping\ndata: {"type": "ping"}\n\n',
      openText: open({ type: 'text', text: '' }),
      text: (text) => delta({ type: 'text_delta', text }),
      endText: () => end('end_turn'),
      toolInput: { open: openTool('Write') + input(`{"file_path":"${PROJECT}/big.txt","content":"`), piece: input },
      shell: (command) => openTool('Bash') + input(JSON.stringify({ command, timeout: 600_000 })) + end('tool_use'),
      sideAnswer: '{"title":"Shop"}',
      unstreamed: (text) =>
        body.stream ? undefined : { ...message, content: [{ type: 'text', text }], stop_reason: 'end_turn', usage },
      statuses: { overloaded: 529, retryAfter: 429 },
      error: (status) => ({
        type: 'error',
        error: { type: status === 429 ? 'rate_limit_error' : 'overloaded_error', message: 'Try again later' },
      }),
    };
  },
};

export const claude: Driver = {
  ...api,
  npm: { name: '@anthropic-ai/claude-code', version: '2.1.358' },
  configure({ url, has, noise }) {
    write(`${HOME}/.claude.json`, {
      ...(noise && { mcpServers: { notes: { type: 'http', url: noise.mcp } } }),
      hasCompletedOnboarding: true,
      theme: 'dark',
      customApiKeyResponses: { approved: [KEY.slice(-20)], rejected: [] },
      projects: { [PROJECT]: { hasTrustDialogAccepted: true } },
    });
    return {
      ANTHROPIC_API_KEY: KEY,
      ANTHROPIC_BASE_URL: url,
      DISABLE_AUTOUPDATER: '1',
      DISABLE_ERROR_REPORTING: '1',
      DISABLE_TELEMETRY: '1',
      CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL: '1',
      ...(has('firstparty') && { _CLAUDE_CODE_ASSUME_FIRST_PARTY_BASE_URL: '1' }),
      ...(noise && {
        CLAUDE_CODE_ENABLE_TELEMETRY: '1',
        OTEL_METRICS_EXPORTER: 'otlp',
        OTEL_LOGS_EXPORTER: 'otlp',
        OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json',
        OTEL_EXPORTER_OTLP_ENDPOINT: noise.otlp,
        OTEL_METRIC_EXPORT_INTERVAL: '3000',
      }),
    };
  },
  headless: (prompt) => ['claude', '-p', prompt, '--permission-mode', 'manual', '--allowedTools', 'Bash'],
  tui: {
    command: () => 'claude --permission-mode manual',
    ready: /for shortcuts|manual mode/,
    dialog: /esc to decline/,
    asks: /Do you want to proceed/,
    approveKey: 'Enter',
  },
};
