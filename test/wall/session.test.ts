import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
import { underPrefix, useBrowser } from '../support/browser.ts';
import { type CollectorOptions, startCollector, testClock } from '../support/collector.ts';
import { scratchFolder } from '../support/files.ts';
import { until } from '../support/until.ts';

const open = useBrowser();
const MINUTE = 60_000;
const PLACE = { cwd: '/srv/shop-checkout', branch: 'fix/checkout', title: 'Repair the checkout' };
const TURN = { type: 'turn_started' };
const QUESTION = { type: 'input_requested', detail: 'Which database?' };
const call = (input: number) => ({ type: 'model_call', model: 'claude-opus-4-5', input, output: 1, cost_usd: 1.5 });

async function startWith(events: object[], id = 's', options: CollectorOptions = {}) {
  const clock = testClock();
  const collector = await startCollector({ clock, ...options });
  const send = (...more: object[]) => collector.post(more.map((event) => ({ session: id, ...event })));
  await send(...events);
  return { ...collector, clock, send };
}

test('it leads with the title, status, reason and next step, and its ages tick', async () => {
  const { url, clock } = await startWith([{ type: 'session_started', mode: 'headless', ...PLACE }, TURN]);
  clock.advance(20 * MINUTE);
  const { page, shows } = await open(url, '/sessions/s');
  const { why } = await (await fetch(`${url}/api/v1/sessions/s`)).json();
  await shows('#title', PLACE.title);
  await shows('#status', 'Stalled');
  await shows('#summary', why.summary);
  await shows('#next', why.next);
  await shows('#where', PLACE.cwd);
  await shows('#where', PLACE.branch);
  await shows('#evidence', '20m 00s ago');
  expect(await page.locator('#evidence .text').count()).toBe(why.evidence.length);
  expect(await page.title()).toBe(`Stalled · ${PLACE.title} · agent-state-metrics`);
  clock.advance(MINUTE);
  await shows('#evidence', '21m 00s ago');
});

test('the timeline draws statuses, context and cost on one axis, and lists them', async () => {
  const { url, clock, send } = await startWith([TURN, call(20_000)]);
  const { page, shows } = await open(url, '/sessions/s');
  await shows('#status', 'Working');
  clock.advance(3 * MINUTE);
  await send(call(100_000), QUESTION);
  await shows('#status', 'Needs input');
  clock.advance(MINUTE);
  await shows('#changes li', 'for 1m 00s');

  const rows = await page.getByRole('list', { name: 'Changes of status' }).getByRole('listitem').allInnerTexts();
  expect(rows[0]).toMatch(/Needs input.*100K tokens \(50%\) · \$3\.00/s);
  expect(rows[1]).toMatch(/Working.*for 3m 00s.*\$3\.00/s);
  const widths = await page.locator('#band span').evaluateAll((spans) => spans.map((span) => span.clientWidth));
  expect(widths.at(-2) / widths.at(-1)).toBeCloseTo(3, 1);
  // The page's clock runs on between answers, which moves a point a little to the left of 75.
  expect(await page.locator('#context polyline').getAttribute('points')).toMatch(/7[45]\.\d+,50.00 100.00,50.00$/);
  expect(await page.locator('#cost polyline').getAttribute('points')).toMatch(/7[45]\.\d+,0.00 100.00,0.00$/);
});

test('it links to pull requests and the runbook, and dismisses, behind a prefix', async () => {
  const pull = (number: number, ci: string) => ({
    type: 'pull_request',
    url: `https://github.com/acme/shop/pull/${number}`,
    state: 'open',
    ci,
  });
  const { url, session } = await startWith([TURN, pull(12, 'failing'), pull(13, 'pending'), QUESTION], 'ci/7');
  const site = await underPrefix(url);
  const { page, shows } = await open(site, '/sessions/ci/7');
  await shows('#pulls li', 'Unfinished');
  const addressOf = (name: string) => page.getByRole('link', { name, exact: true }).evaluate((link) => link.href);
  expect(await addressOf('acme/shop#12')).toBe('https://github.com/acme/shop/pull/12');
  expect(await addressOf('Runbook')).toBe(`${site}/runbooks/AgentNeedsInput`);
  page.on('dialog', (dialog) => dialog.accept());
  await page.getByRole('button', { name: 'Dismiss' }).press('Enter');
  await shows('#verdict:focus', 'Idle');
  expect((await session('ci/7')).status).toBe('idle');
});

test('the resume command is copied as the collector gave it, even with no clipboard API', async () => {
  const started = { type: 'session_started', agent: 'claude-code', cwd: "/srv/it's  $(here)" };
  const { url, session } = await startWith([started]);
  const { page, shows } = await open(url, '/sessions/s', { permissions: ['clipboard-read', 'clipboard-write'] });
  const { resume } = await session('s');
  const clipboard = await page.evaluateHandle(() => navigator.clipboard);
  for (const label of ['with', 'without']) {
    await clipboard.evaluate((board) => board.writeText(''));
    await page.locator('#resume button').click();
    await until(async () => expect(await clipboard.evaluate((board) => board.readText()), label).toBe(resume));
    await shows('#resume button', 'Copied');
    await page.evaluate(() => Object.defineProperty(navigator, 'clipboard', { value: undefined, configurable: true }));
  }
});

test('when the collector stops, the mark stays in view on a scrolled page', async () => {
  const { url, stop } = await startWith([TURN, call(1000)]);
  const { page, shows } = await open(url, '/sessions/s', { viewport: { width: 360, height: 400 } });
  await shows('#status', 'Working');
  await page.evaluate(() => scrollTo(0, 10_000));
  await stop();
  await shows('#banner', 'unreachable');
  await shows('#stale', 'This is how things stood');
  expect(await page.evaluate(() => scrollY)).toBeGreaterThan(100);
  expect((await page.locator('#banner').boundingBox())?.y).toBe(8);
  expect(await page.title()).toContain('Out of touch');
});

test('after the computer sleeps, the page is marked as old before any request has failed', async () => {
  const { url } = await startWith([TURN]);
  const { page, shows } = await open(url, '/sessions/s');
  await shows('#status', 'Working');
  await Promise.all([page.route('**/api/**', () => {}), page.waitForRequest('**/api/**')]);
  await page.clock.setSystemTime(Date.now() + 60 * MINUTE);
  await shows('#stale', 'stood 1h 00m');
});

test('an unknown or ambiguous id says what to do, and the page finds the session once it is listed', async () => {
  const { url, send } = await startWith([]);
  const { page, shows } = await open(url, '/sessions/nightly');
  await shows('h1', 'not listed');
  await shows('#explain', 'agent-state-metrics explain nightly');
  await send({ ...TURN, session: 'nightly', agent: 'one' });
  await shows('#status', 'Working');
  await send({ ...QUESTION, session: 'nightly', agent: 'two' });
  await shows('h1', 'Several sessions match');
  await shows('#refusal', 'nightly (two)');
  await page.goto(`${url}/sessions/nightly?agent=two`);
  await shows('#status', 'Needs input');
});

test("the command for an unknown id is one word to a shell, whatever the link's author wrote", async () => {
  const id = "--a'; echo $(echo b) \\' `echo c`";
  const { url } = await startWith([]);
  const { page, shows } = await open(url, `/sessions/${encodeURIComponent(id)}`);
  await shows('#explain', 'explain');
  const line = (await page.locator('#explain').innerText()).replace('agent-state-metrics', "printf '%s\\n'");
  expect(execFileSync('sh', ['-c', line], { encoding: 'utf8' })).toBe(`explain\n--\n${id}\n`);
});

test('ids with odd characters have pages', async () => {
  const ids = ['a/b', '100%', 'a%2Fb', '50%25', 'what? #1 + é', 'x/../y', 'back\\slash', 'job/dismiss', '"><b>'];
  const { url } = await startWith(ids.map((session) => ({ ...TURN, session })));
  const { page, shows } = await open(url, '/sessions/100%');
  await shows('#where dl', '100%');
  for (const id of ids) {
    await page.goto(`${url}/sessions/${encodeURIComponent(id)}`);
    await shows('#status', 'Working');
    expect(await page.locator('#where dd').last().innerText()).toBe(id);
  }
});

test('hostile titles, folders and branches stay text, and long ones fit a phone', async () => {
  const text = `<img src=x onerror="document.title=1"><b>${'w'.repeat(70)}`;
  const { url } = await startWith([
    { type: 'session_started', title: text, cwd: `/${text}`, branch: text, project: text },
    { type: 'session_info', link: 'javascript:alert(1)' },
    TURN,
    { type: 'pull_request', url: 'javascript:alert(1)//a/b/pull/1' },
    { type: 'tool_started', call: 'c', tool: text, detail: text },
    { type: 'tool_output', call: 'c', detail: text },
  ]);
  const { page, shows, width } = await open(url, '/sessions/s', { viewport: { width: 360, height: 740 } });
  for (const part of ['#title', '#facts', '#headline', '#output']) await shows(part, text);
  expect((await page.locator('#where dd').allInnerTexts()).slice(0, 2)).toEqual([`/${text}`, text]);
  expect(await page.locator('img, b, a[href^=javascript]').count()).toBe(0);
  expect(await width()).toBe(360);
});

test('it names the process and its pane, and gives the command that goes there', async () => {
  // `script` gives the terminal, and plays the part of the tmux server.
  const line = `export TMUX=${scratchFolder()}/socket,$PPID,0 TMUX_PANE=%7; exec sh -c 'echo $$; read line'`;
  const terminal = spawn('script', ['-qc', line, '/dev/null']);
  onTestFinished(() => void terminal.kill('SIGKILL'));
  const pid = Number(String(await once(terminal.stdout, 'data')));
  const { url } = await startWith([{ type: 'session_started', pid }, TURN], 's', { clock: Date.now });
  const { shows } = await open(url, '/sessions/s');
  await shows('#where dl', `Pane\n%7\nProcess\n${pid}`);
  await shows('#goto pre', 'agent-state-metrics goto --agent native s');
});

test('a web address is a link', async () => {
  const link = 'https://ci.example/runs/7';
  const { url } = await startWith([{ type: 'session_started', link, ...PLACE }]);
  const { page, shows } = await open(url, '/sessions/s');
  await shows('#where', link);
  expect(await page.locator('#where a[href]').evaluateAll((links) => links.map((a) => a.href))).toEqual([link]);
});

test("details: false hides the agent's text and places", async () => {
  const events = [{ type: 'session_started', project: 'shop', ...PLACE }, TURN, QUESTION];
  const { url } = await startWith(events, 's', { config: { details: false } });
  const { page, shows } = await open(url, '/sessions/s');
  await shows('#title', 'shop');
  expect(await page.content()).not.toMatch(/checkout|database/);
});
