import { type Browser, chromium } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { type CollectorOptions, startCollector, testClock } from '../support/collector.ts';
import { chromiumPath } from '../support/stack/obtain.ts';
import { until } from '../support/until.ts';

let browser: Browser;
beforeAll(async () => {
  browser = await chromium.launch({ executablePath: await chromiumPath() });
});
afterAll(() => browser.close());

const TURN = { type: 'turn_started', session: 's' };
const BUILD = { type: 'tool_started', session: 's', call: 'c', tool: 'Bash', detail: 'npm run build' };
const OUTPUT = { type: 'tool_output', session: 's', call: 'c', detail: '\x1b[32m41 modules built\x1b[0m\n' };

async function openWall(events: object[], options: CollectorOptions = {}) {
  const collector = await startCollector(options);
  await collector.post(events);
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
  const faults: string[] = [];
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('request', (request) => request.url().startsWith(collector.url) || faults.push(request.url()));
  onTestFinished(async () => {
    await page.close();
    expect(faults).toEqual([]);
  });
  await page.goto(collector.url);
  const shows = (selector: string, text: string) =>
    until(async () => expect(await page.locator(selector).first().innerText()).toContain(text));
  return { ...collector, page, shows };
}

test('a clock advances with no events, and rolls past an hour', async () => {
  const clock = testClock();
  const { shows } = await openWall([TURN, { ...BUILD, timeout_seconds: 7200 }, OUTPUT], { clock });
  await shows('#working .output', '41 modules built');
  clock.advance(432_000);
  await shows('#working .headline', 'Bash · 7m 12s · npm run build');
  clock.advance(3_600_000);
  await shows('#working .headline', 'Bash · 1h 07m 12s');
});

test("a status change moves the card and counts in the tab's title, and only Working animates", async () => {
  const { page, post, shows } = await openWall([TURN]);
  const animations = () => page.evaluate(() => document.getAnimations().length);
  await shows('#working .headline', 'Thinking');
  expect(await page.locator('.column .title').allInnerTexts()).toEqual([
    'Needs input',
    'Stalled',
    'Ready',
    'Working',
    'Idle',
  ]);
  expect(await animations()).toBe(1);
  await post([{ type: 'input_requested', session: 's', detail: 'Which database?' }]);
  await shows('#needs_input .headline', 'Which database?');
  expect([await page.title(), await animations()]).toEqual(['(1) agent-state-metrics', 0]);
});

test('an inferred prompt says so and can be dismissed, and each cost names the calls that it leaves out', async () => {
  const clock = testClock();
  const calls = [
    { type: 'model_call', session: 's', model: 'in-house', input: 10 },
    { type: 'model_call', session: 'priced', input: 10, cost_usd: 2 },
  ];
  const { page, shows } = await openWall([TURN, ...calls, { ...BUILD, may_ask: true }], { clock });
  await shows('#totals', '$2.00 + 1 unpriced call');
  expect(await page.locator('#working .cost').innerText()).toBe('1 unpriced call');
  clock.advance(960_000);
  await shows('#needs_input .headline', 'inferred');
  expect(await page.locator('#needs_input .runbook').getAttribute('href')).toBe('runbooks/AgentNeedsInput');
  expect(await page.locator('#needs_input .dismiss').isVisible()).toBe(true);
});

test('hostile text stays text', async () => {
  const text = '<img src=x onerror="document.title=1"><b>';
  const events = [
    { type: 'session_started', project: text },
    TURN,
    { ...BUILD, tool: text, detail: text },
    { ...OUTPUT, detail: text },
  ];
  const link = { type: 'pull_request', url: 'javascript:alert(1)//a/b/pull/1' };
  const { page, shows } = await openWall([...events, link].map((event) => ({ ...event, session: text, agent: text })));
  for (const part of ['.project', '.agent', '.headline', '.output']) await shows(`.card ${part}`, text);
  expect(await page.locator('img, b, a[href^=javascript]').count()).toBe(0);
});

test('details: false hides what the agent said', async () => {
  const { page, shows } = await openWall([TURN, BUILD, OUTPUT], { config: { details: false } });
  await shows('#working .headline', 'Bash');
  expect(await page.content()).not.toMatch(/npm run build|modules built/);
});

test('it says what to do when empty, and says so when the collector is unreachable', async () => {
  const { page, post, shows, stop } = await openWall([]);
  await until(async () => expect(await page.locator('#welcome').isVisible()).toBe(true));
  await post([TURN]);
  await shows('#verdict', 'Nothing needs you');
  await stop();
  await shows('#banner', 'unreachable');
  expect(await page.title()).toContain('Unreachable');
  expect(await page.evaluate(() => document.getAnimations().length)).toBe(0);
});

test('the keyboard moves between cards, filters and dismisses', async () => {
  const { page, shows } = await openWall([{ type: 'session_ended', session: 'broken', outcome: 'failed' }, TURN]);
  await shows('#stalled .advice', 'retry');
  await page.locator('#stalled .card').focus();
  await page.keyboard.press('ArrowRight');
  expect(await page.locator(':focus').getAttribute('data-session')).toBe('s');
  await page.keyboard.type('/brok');
  await shows('#totals', '1 of 2');
  page.on('dialog', (dialog) => dialog.accept());
  await page.locator('.dismiss').press('Enter');
  await shows('#idle .project', 'broken');
});

test('500 sessions fit a phone with no sideways scrolling, and unchanged cards are left alone', async () => {
  const many = Array.from({ length: 500 }, (_, i) => ({
    type: 'session_started',
    session: `${i}`,
    project: 'x'.repeat(90),
  }));
  const { page, shows, post } = await openWall(many);
  await page.setViewportSize({ width: 360, height: 740 });
  await shows('#totals', '500 listed');
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(360);
  const card = await page.locator('[data-session="7"]').elementHandle();
  await post([TURN]);
  await shows('#totals', '501 listed');
  expect(await card?.evaluate((element) => element.isConnected)).toBe(true);
});

test('it says when an agent is no longer understood, and only for as long as the alert would', async () => {
  const clock = testClock();
  const { post, shows } = await openWall([TURN, ...Array(60).fill({ type: 'novel', session: 's' })], { clock });
  await shows('#verdict', 'Nothing needs you');
  await post([1, 2, 3, 4, 5].map((output) => ({ type: 'llm_call', session: 's', input: 100, output })));
  await shows('#banner', 'no longer understands native');
  await shows('#verdict', 'Partly blind');
  await post([{ type: 'turn_ended', session: 's' }]);
  clock.advance(900_000);
  await shows('#verdict', 'Nothing needs you');
});
