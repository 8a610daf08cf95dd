import { HOME, PROJECT, write } from '../machine.ts';
import { anthropicApi } from './anthropic-api.ts';
import type { Driver } from './driver.ts';

const KEY = 'dummy-key-for-the-mock-server';

export const claude: Driver = {
  ...anthropicApi({
    shell: { name: 'Bash', input: (command) => ({ command, timeout: 600_000 }) },
    write: { name: 'Write', input: `{"file_path":"${PROJECT}/big.txt","content":"` },
  }),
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
