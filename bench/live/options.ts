/** What a row can add to its situation. */
export const OPTIONS = {
  'in-grace': '`tool_timeout` keeps its default, so a quiet tool is still within it',
  'default-timeouts': 'No timeout of the collector is shortened. Use it with --seconds',
  'until-retry': 'The situation ends early, when the agent makes its second model call',
  tls: 'The model is served over TLS, which offers HTTP/2',
  h2ping: 'With tls, the server sends an HTTP/2 PING every 3 s',
  proxy: 'TLS through a local CONNECT proxy',
  noise: 'An HTTP MCP server that pings, and OTLP export',
  neighbour: 'An idle second session in the same folder (tui only)',
  'busy-neighbour': 'A streaming second session in the same folder (tui only)',
  ws: 'Codex calls the model over WebSocket',
  nodaemon: 'Codex runs without its background server',
  firstparty: "Claude Code uses the timeouts that it has for Anthropic's own API",
};

export type Option = keyof typeof OPTIONS;
export type Has = (option: Option) => boolean;
