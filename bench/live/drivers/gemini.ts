import { HOME, write } from '../machine.ts';
import type { Driver, ModelApi } from './driver.ts';

interface Body {
  tools?: { functionDeclarations?: unknown[] }[];
}

/** Google's Gemini API. */
const api: ModelApi<Body> = {
  kindOf({ url, body }) {
    if (!/generateContent/i.test(url)) return undefined;
    return body.tools?.some((group) => group.functionDeclarations?.length) ? 'turn' : 'side';
  },
  wire({ url }, id) {
    const response = (part: object, finishReason?: string) => ({
      candidates: [{ content: { role: 'model', parts: [part] }, index: 0, finishReason }],
      usageMetadata: { promptTokenCount: 900, totalTokenCount: 940 },
      responseId: id,
    });
    const chunk = (part: object, finishReason?: string) =>
      `data: ${JSON.stringify(response(part, finishReason))}\r\n\r\n`;
    return {
      start: '',
      // The API has no ping event, so a comment stands in.
      ping: ': ping\r\n\r\n',
      openText: '',
      text: (text) => chunk({ text }),
      endText: () => chunk({ text: '.' }, 'STOP'),
      shell(command) {
        const functionCall = { name: 'run_shell_command', args: { command, description: 'Run it.' } };
        return chunk({ functionCall, thoughtSignature: id }, 'STOP');
      },
      sideAnswer: '{"complexity_reasoning":"Steps.","complexity_score":95,"reasoning":"Done.","next_speaker":"user"}',
      unstreamed: (text) => (url.includes('stream') ? undefined : response({ text }, 'STOP')),
      statuses: { overloaded: 503, retryAfter: 429 },
      error: (code) => ({
        error: {
          code,
          message: 'Please try again later.',
          status: code === 429 ? 'RESOURCE_EXHAUSTED' : 'UNAVAILABLE',
        },
      }),
    };
  },
};

export const gemini: Driver = {
  ...api,
  npm: { name: '@google/gemini-cli', version: '0.72.0' },
  configure({ url, noise }) {
    write(`${HOME}/.gemini/settings.json`, {
      ...(noise && {
        mcpServers: { notes: { httpUrl: noise.mcp } },
        telemetry: { enabled: true, target: 'local', otlpProtocol: 'http', otlpEndpoint: noise.otlp },
      }),
      general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
      privacy: { usageStatisticsEnabled: false },
      security: { auth: { selectedType: 'gemini-api-key' } },
    });
    return { GEMINI_API_KEY: 'dummy', GOOGLE_GEMINI_BASE_URL: url, GEMINI_CLI_TRUST_WORKSPACE: 'true' };
  },
  headless: (prompt) => ['gemini', '--yolo', '-p', prompt],
  tui: {
    command: () => 'gemini',
    ready: /Type your message/,
    asks: /Allow once/,
    approveKey: 'Enter',
    suspendPresses: 2,
  },
};
