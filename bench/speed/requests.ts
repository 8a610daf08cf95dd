// What the collector's callers wait for: a scrape, a post and a hook.

import { sumOf } from '../support/series.ts';
import { CLI, runNode, scratchHome } from './processes.ts';
import { percentile, type Result, whole } from './result.ts';
import { Served } from './served.ts';

const SESSIONS = 1000;
const BATCH_EVENTS = 1000;
const POSTS = 300;
const SCRAPES = 40;
const HOOKS = 60;

/** Each session in turn makes a call, runs a tool and gives a sign of life. Every event has an id of its own. */
function batch(number: number): string {
  const lines: string[] = [];
  for (let step = (number * BATCH_EVENTS) / 4; lines.length < BATCH_EVENTS; step++) {
    const session = `7d1c2f0e-5b7a-4c1d-9e3f-${String(step % SESSIONS).padStart(12, '0')}`;
    const call = `call-${step}`;
    const events = [
      step < SESSIONS ? { type: 'turn_started' } : { type: 'heartbeat' },
      { type: 'model_call', model: 'claude-sonnet-4-5', input: 12, cache_read: 40_000, output: 300 },
      { type: 'tool_started', call, tool: 'Bash' },
      { type: 'tool_ended', call, outcome: 'ok' },
    ];
    for (const event of events) lines.push(JSON.stringify({ ...event, session, id: `${event.type}-${step}` }));
  }
  return `${lines.join('\n')}\n`;
}

export async function post(): Promise<Result[]> {
  const home = scratchHome();
  const bodies = Array.from({ length: POSTS }, (_, number) => batch(number));
  const served = new Served({ home });
  const start = await served.ready();
  let accepted = 0;
  for (const body of bodies) accepted += await served.post(body);
  const rate = accepted / (served.seconds - start);
  served.process.kill('SIGKILL');
  await served.closed;

  const again = new Served({ home });
  await again.ready();
  const isKept = sumOf(await again.scrape(), 'model_calls_total') === (POSTS * BATCH_EVENTS) / 4;
  await again.stop();
  return [
    {
      what: `\`POST /api/v1/events\`, batches of ${whole(BATCH_EVENTS)}`,
      target: '≥ 50,000 events a second, durable',
      measured: `${whole(rate)} a second, ${isKept ? 'all kept' : 'WRONG TOTALS'} after SIGKILL`,
      isMet: rate >= 50_000 && isKept,
    },
  ];
}

async function timeScrapes(served: Served, what: string): Promise<Result> {
  const times: number[] = [];
  for (let i = 0; i < SCRAPES; i++) {
    const start = performance.now();
    await served.scrape();
    times.push(performance.now() - start);
  }
  const p95 = percentile(times, 95);
  const measured = `${whole(p95)} ms (median ${whole(percentile(times, 50))} ms)`;
  return { what, target: 'p95 < 150 ms', measured, isMet: p95 < 150 };
}

export async function scrape(): Promise<Result[]> {
  const served = new Served();
  await served.ready();
  let posts = 0;
  while (posts < (4 * SESSIONS) / BATCH_EVENTS) await served.post(batch(posts++));
  const working = sumOf(await served.scrape(), 'agent_session_status', 'status="working"');
  if (working !== SESSIONS) throw new Error(`${working} sessions are working, not ${SESSIONS}.`);
  const quiet = await timeScrapes(served, `Scrape of ${whole(SESSIONS)} live sessions`);

  let isIngesting = true;
  const ingest = async (): Promise<void> => {
    while (isIngesting) await served.post(batch(posts++));
  };
  const scraping = timeScrapes(served, `${quiet.what}, during posts`).finally(() => (isIngesting = false));
  const [busy] = await Promise.all([scraping, ingest()]);
  await served.stop();
  return [quiet, busy];
}

export async function hook(): Promise<Result[]> {
  const home = scratchHome();
  const served = new Served();
  await served.ready();
  const args = [CLI, 'hook', 'claude-code', '--url', await served.url()];
  const bare: number[] = [];
  const ours: number[] = [];
  for (let i = 0; i < HOOKS; i++) {
    const payload = JSON.stringify({ hook_event_name: 'UserPromptSubmit', session_id: `s${i}`, prompt: 'Go on.' });
    bare.push((await runNode(['-e', '0'], { home }, payload)).seconds * 1000);
    ours.push((await runNode(args, { home }, payload)).seconds * 1000);
  }
  // It exits with 0 whatever happens, so only the collector can say that it did its work.
  const arrived = sumOf(await served.scrape(), 'agent_sessions');
  await served.stop();
  const [hookMs, nodeMs] = [percentile(ours, 50), percentile(bare, 50)];
  const times = `${hookMs.toFixed(1)} ms to ${nodeMs.toFixed(1)} ms`;
  const measured = `${(hookMs / nodeMs).toFixed(2)} × (${times}), ${arrived} of ${HOOKS} arrived`;
  return [
    { what: '`hook`', target: '≤ 1.5 × `node -e 0`', measured, isMet: hookMs <= 1.5 * nodeMs && arrived === HOOKS },
  ];
}
