// Anthropic's Messages API, which several agents can call.
import { type ModelApi, sse } from './driver.ts';

interface Body {
  model?: string;
  stream?: boolean;
  max_tokens?: number;
  tools?: unknown[];
  messages?: { content: string | { text?: string }[] }[];
}

/** What an agent calls its tools, and what they take. */
export interface Tools {
  shell: { name: string; input(command: string): object };
  /** `input` is the start of its input as JSON, up to the opening quote of the file's text. */
  write?: { name: string; input: string };
}

export const anthropicApi = ({ shell, write }: Tools): ModelApi<Body> => ({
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
      toolInput: write && { open: openTool(write.name) + input(write.input), piece: input },
      shell: (command) => openTool(shell.name) + input(JSON.stringify(shell.input(command))) + end('tool_use'),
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
});
