import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { hasRecordings, RECORDINGS } from '../support/recordings.ts';
import { replay } from '../support/replay.ts';

const ROOT = join(RECORDINGS, 'stella');
const folders = hasRecordings ? readdirSync(ROOT, { withFileTypes: true }).filter((entry) => entry.isDirectory()) : [];

function load(name: string) {
  const path = join(ROOT, name, 'events.jsonl');
  const lines = readFileSync(path, 'utf8').trimEnd().split('\n');
  const truth = JSON.parse(readFileSync(join(ROOT, name, 'truth.json'), 'utf8'));
  return { path, events: lines.map((line) => JSON.parse(line)), ...truth };
}

describe.runIf(hasRecordings).each(folders.length > 0 ? folders.map(({ name }) => name) : ['none'])('%s', (name) => {
  it('gives exactly the recorded totals', async () => {
    const { path, tally, derived, stages_by_earlier_rule } = load(name);
    const r = await replay(path);
    const expected = {
      model_calls_total: tally.model_calls,
      model_retries_total: tally.retries,
      agent_tool_calls_total: tally.tool_calls,
      agent_tool_failures_total: tally.tools_failed,
      agent_loops_detected_total: tally.loop_detections,
      agent_stages_total: stages_by_earlier_rule,
      agent_compactions_total: derived.compactions,
      parked_spans_total: tally.parked_spans,
      parked_spans_woken_total: tally.parked_spans_woken,
      parked_polls_total: tally.parked_polls,
      parked_deadline_secs_total: tally.parked_deadline_secs,
    };
    expect(Object.fromEntries(Object.keys(expected).map((metric) => [metric, r.sum(metric)]))).toEqual(expected);
    expect(r.sum('parked_spans_total', { kind: 'rate_limit' })).toBe(derived.wake_reasons.retry_window_elapsed ?? 0);
    for (const [model, usage] of Object.entries<Record<string, number>>(derived.by_model)) {
      const { calls, input_tokens = 0, cached_input_tokens = 0, cache_write_tokens, output_tokens } = usage;
      const types = ['input', 'cache_read', 'cache_write', 'output'];
      expect(r.sum('model_calls_total', { model })).toBe(calls);
      expect(types.map((type) => r.sum('model_tokens_total', { model, type }))).toEqual([
        input_tokens - cached_input_tokens,
        cached_input_tokens,
        cache_write_tokens,
        output_tokens,
      ]);
    }
    expect(r.sum('model_cost_usd_total')).toBeCloseTo(derived.cost_usd, 8);
    expect(r.value('agent_session_context_tokens')).toBe(derived.last_top_level_worker_prompt_tokens ?? undefined);
    expect(r.stats).toEqual({ lines: derived.lines, badLines: 0, unknownRecords: 0 });
  });

  it('ends in the status that its last events show', async () => {
    const { path, derived } = load(name);
    const { sessions } = await replay(path);
    const closed = derived.has_complete_event ? 'idle' : 'working';
    expect(sessions).toMatchObject([
      derived.errors_not_retryable > 0 ? { status: 'stalled', stall_reason: 'failed' } : { status: closed },
    ]);
  });

  it('is working at the end of its longest silences and of every park', async () => {
    const { path, events, derived } = load(name);
    if (derived.first_ts === null) {
      expect((await replay(path)).sessions[0]?.last_event).toBeUndefined();
      return;
    }
    const gaps = events.slice(1).map((event, i) => ({ end: event.ts, length: event.ts - events[i].ts }));
    const longest = gaps.sort((a, b) => b.length - a.length).slice(0, 2);
    for (const { end } of longest) expect((await replay(path, { at: end - 1 })).sessions[0]?.status).toBe('working');
    for (const { ts } of events.filter((event) => event.type === 'turn_woken')) {
      const { sessions } = await replay(path, { at: ts - 1 });
      expect(sessions).toMatchObject([{ status: 'working', park: { kind: 'rate_limit' } }]);
    }
  });
});
