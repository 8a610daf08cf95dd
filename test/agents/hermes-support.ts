// Inputs written by hand from Hermes' published formats.
import { startCollector, testClock } from '../support/collector.ts';

export const frame = (type: string, payload: object = {}, session_id = 'a1', seq?: number) => ({
  jsonrpc: '2.0',
  method: 'event',
  params: { type, session_id, seq, payload },
});
export const opening = (local = 'a1', stored = 'S') => [
  frame('session.info', { stored_session_id: stored, model: 'm-1', cwd: '/src/app' }, local),
  frame('message.start', {}, local),
];
export const usage = (calls: number, prompt: number, more: object = {}) => ({
  usage: { model: 'm-1', calls, prompt, input: calls * 100, output: calls * 10, total: prompt + calls * 10, ...more },
});
export const tick = (calls: number, prompt: number, more: object = {}) =>
  frame('session.usage', usage(calls, prompt, more));

let deliveries = 0;
export const hook = (hook_event_name: string, extra: object = {}, session_id = 'S', more: object = {}) => ({
  hook_event_name,
  session_id,
  cwd: '/src/app',
  extra,
  delivery_id: `d${deliveries++}`,
  ...more,
});
export const call = (prompt: number, session = 'S', more: object = {}) => {
  const usage = { input_tokens: 100, cache_write_tokens: 50, cache_read_tokens: prompt - 150, output_tokens: 10 };
  return hook('post_api_request', { model: 'm-1', usage, ...more }, session);
};

/** Sends each record in a post of its own, a second apart. */
export async function watch(options: Parameters<typeof startCollector>[0] = {}) {
  const clock = testClock();
  const collector = await startCollector({ clock, ...options });
  const send = async (...records: object[]) => {
    for (const record of records) {
      clock.advance(1000);
      const response = await ('hook_event_name' in record
        ? fetch(`${collector.url}/api/v1/hooks/hermes`, { method: 'POST', body: JSON.stringify(record) })
        : collector.post([record], 'format=hermes'));
      if (!response.ok) throw new Error(await response.text());
    }
    const metrics = await collector.metrics();
    const sessions = await collector.sessions();
    return {
      ...metrics,
      used: metrics.value('agent_session_context_tokens', { session: 'S' }),
      counts: [metrics.sum('model_calls_total'), metrics.sum('model_tokens_total')],
      statuses: Object.fromEntries(sessions.map(({ id, status, stall_reason }) => [id, stall_reason ?? status])),
    };
  };
  return { ...collector, clock, send };
}
