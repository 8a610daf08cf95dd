// Where commands find the collector. It imports nothing, so that `hook` can start fast.

export interface ClientFlags {
  url?: string;
  tokenFile?: string;
}

export const DEFAULT_URL = 'http://127.0.0.1:9464';

export function collectorUrl(flags: ClientFlags): string {
  const url = flags.url ?? (process.env.AGENT_STATE_METRICS_URL || DEFAULT_URL);
  return (/^\w+:\/\//.test(url) ? url : `http://${url}`).replace(/\/+$/, '');
}

export function tokenFileOf(flags: ClientFlags): string | undefined {
  return flags.tokenFile ?? (process.env.AGENT_STATE_METRICS_TOKEN_FILE || undefined);
}
