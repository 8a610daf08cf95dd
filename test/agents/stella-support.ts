// Invented Stella records.
export const T0 = Date.UTC(2026, 8, 1);
export const MINUTE = 60_000;
export const SESSION = `ses-${T0}-4242`;

/** Stamps each record one second after the last. */
export const timed = (records: object[], from = T0) => records.map((record, i) => ({ ts: from + i * 1000, ...record }));

export const stage = (name = 'execute', scope = 'run') => ({ type: 'stage', name, scope });
export const usage = (fields = {}) => ({
  type: 'step_usage',
  step: 0,
  role: 'worker',
  model: 'm-1',
  input_tokens: 7000,
  cached_input_tokens: 6000,
  cache_write_tokens: 300,
  output_tokens: 40,
  cost_usd: 0.25,
  duration_ms: 1500,
  complete: true,
  ...fields,
});
export const toolStart = (id = 'c1', input = {}) => ({
  type: 'tool_start',
  call: { call_id: id, name: 'bash', input },
});
export const toolResult = (id = 'c1', output: object = { ok: { content: '' } }) => ({
  type: 'tool_result',
  call_id: id,
  output,
});
export const parked = (seconds = 1800) => ({ type: 'turn_parked', description: 'a deploy', deadline_secs: seconds });
export const woken = { type: 'turn_woken', reason: 'changed', polls_used: 3 };
export const child = (phase: string) => ({ type: 'sub_agent', phase: { phase, agent_id: 'scout' } });
export const fatal = { type: 'error', message: 'no credit', retryable: false };
export const end = (type: string) => ({ type, model: 'm-1', cost_usd: 0.25 });

export const lane = (event: object, agent = 'lead') => ({ type: 'event', agent, event });
export const laneStatus = (status: string, agent = 'lead') => ({ type: 'status', agent, status });
export const prompt = { type: 'prompt_started', agent: 'lead', text: 'tidy up' };
export const entry = (status: string, fields = {}) => ({
  id: SESSION,
  pid: 4242,
  workspace: '/srv/shop',
  title: 'tidy up',
  status,
  started_at_ms: T0,
  updated_at_ms: T0 + MINUTE,
  ...fields,
});
export const served = (event: string, fields = {}) => ({ level: 'info', event, turn: '0f1e2d3c', ...fields });
