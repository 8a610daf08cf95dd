import { exec } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { OTHER_HOST, underPrefix, useBrowser } from '../support/browser.ts';
import { type CollectorOptions, startCollector, testClock } from '../support/collector.ts';
import { scratchFolder } from '../support/files.ts';
import { until } from '../support/until.ts';

const open = useBrowser();

const TURN = { type: 'turn_started', session: 's' };
const BUILD = { type: 'tool_started', session: 's', call: 'c', tool: 'Bash', detail: 'npm run build' };
const OUTPUT = { type: 'tool_output', session: 's', call: 'c', detail: '\x1b[32m41 modules built\x1b[0m\n' };

const PHONE = { width: 360, height: 740 };
const asking = (session: string) => ({ type: 'input_requested', session });
const started = (session: string, facts = {}) => ({ type: 'session_started', session, ...facts });
const times = <Item>(count: number, make: (i: number) => Item) => Array.from({ length: count }, (_, i) => make(i));

async function openWall(events: object[], options: CollectorOptions = {}) {
  const collector = await startCollector(options);
  await collector.post(events);
  const opened = await open(collector.url, '/');
  const cardsIn = (column: string) =>
    opened.page.locator(`${column} .card`).evaluateAll((cards) => cards.map((card) => card.dataset.session));
  return { ...collector, ...opened, cardsIn };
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
    { type: 'session_started', project: text, title: text, branch: text, cwd: `/${text}` },
    TURN,
    { ...BUILD, tool: text, detail: text },
    { ...OUTPUT, detail: text },
  ];
  const link = { type: 'pull_request', url: 'javascript:alert(1)//a/b/pull/1' };
  const { page, shows } = await openWall([...events, link].map((event) => ({ ...event, session: text, agent: text })));
  for (const part of ['.project', '.task', '.branch', '.folder', '.agent', '.headline', '.output'])
    await shows(`.card ${part}`, text);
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
  await page.locator('#stalled .dismiss').press('Enter');
  await shows('#idle .project', 'broken');
});

test("a card and a session's page name the owner as text, and the filter finds a user or a team", async () => {
  const users = ['bob', 'bobby', '<b>eve</b>'];
  const events = [...users.map((user, i) => started(`s${i}`, { user })), started('s3', { project: 'bob' })];
  const { url, page, shows, cardsIn } = await openWall(events, { config: { teams: { Web: ['bob', 'bobby'] } } });
  await shows('[data-session=s0] .owner', 'bob (Web)');
  await shows('[data-session=s2] .owner', '<b>eve</b>');
  expect(await page.locator('[data-session=s3] .at-owner').isVisible()).toBe(false);
  for (const [text, ids] of Object.entries({ bob: 's0,s1,s3', 'user:bob': 's0', 'team:web': 's0,s1' })) {
    await page.locator('#filter').fill(text);
    expect((await cardsIn('#idle')).sort().join()).toBe(ids);
  }
  await page.goto(`${url}/?filter=user:bobby`);
  await shows('#totals', '1 of 4');
  await page.locator('.card .open').click();
  await shows('#found', 'bobby (Web)');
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

test('three worktrees are told apart, long names are not cut, and a card leads to its page', async () => {
  const project = 'customer-facing-storefront-and-checkout-service';
  const trees = ['one', 'two', 'three'].map((name) => ({
    session: `0b7c1c1e-5d0a-4c55-9f55-${name}`,
    title: `Move the invoices of every customer to the new ledger, part ${name}`,
    branch: `feature/move-the-invoices-to-the-new-ledger-${name}`,
    cwd: `/work/${name}/trees/shop`,
  }));
  const { page, shows, session } = await openWall(trees.map((tree) => started(tree.session, { project, ...tree })));
  await shows('#totals', '3 listed');
  for (const { session: id, title, branch, cwd } of trees) {
    const text = await page.locator(`[data-session="${id}"]`).innerText();
    for (const fact of [title, branch, cwd.slice('/work'.length), (await session(id)).short_id])
      expect(text).toContain(fact);
  }
  for (const width of [360, 1024, 1200]) {
    await page.setViewportSize({ width, height: 900 });
    const cut = await page
      .locator('.card, .card :is(h3, dd, footer)')
      .evaluateAll((all) => all.filter((part) => part.scrollWidth > part.clientWidth).length);
    expect(cut).toBe(0);
  }
  await page.getByRole('link', { name: 'part two' }).click();
  await page.waitForURL(`**/sessions/${trees[1].session}?agent=native`);
});

test('the resume command is copied, also on another host with no clipboard API', async () => {
  const { url, post, session } = await startCollector({ config: { allowed_hosts: [OTHER_HOST] } });
  await post([started('abc-1', { agent: 'claude-code', cwd: "/work/it's  $(here)" })]);
  const { resume } = await session('abc-1');
  for (const site of [url, url.replace('127.0.0.1', OTHER_HOST)]) {
    const { page, shows } = await open(site, '/');
    expect(await page.evaluate(() => 'clipboard' in navigator)).toBe(site === url);
    await page.getByRole('button', { name: 'Copy resume' }).click();
    await shows('.copy', 'Copied');
    await page.locator('#filter').press('ControlOrMeta+v');
    expect(await page.locator('#filter').inputValue()).toBe(resume);
    await page.locator('#filter').fill('other text');
    await page.locator('#filter').press('ControlOrMeta+a');
    await page.locator('#filter').press('ControlOrMeta+c');
  }
});

test('a finished session stands apart at the top of Idle, and a dev server does not hide it', async () => {
  const clock = testClock();
  const finish = (session: string) => [
    started(session, { mode: 'interactive' }),
    { ...TURN, session },
    { type: 'turn_ended', session },
  ];
  const server = { type: 'parked', session: 'serving', kind: 'background', detail: 'npm run dev' };
  const { post, shows, cardsIn } = await openWall([...finish('done'), ...finish('serving'), server], { clock });
  clock.advance(5000);
  await post([started('fresh')]);
  await shows('#totals', '3 listed · 2 finished');
  expect(await cardsIn('#idle')).toEqual(['done', 'fresh']);
  for (const id of ['done', 'serving']) await shows(`[data-session=${id}][data-awaits=true]`, 'Finished, awaits you');
});

test('while history is being read, it says so and gives no all-clear', async () => {
  const { url, collector, post } = await startCollector();
  collector.isReady = false;
  const { page, shows } = await open(url, '/');
  await shows('#verdict', 'Catching up');
  expect(await page.locator('#welcome').isVisible()).toBe(false);
  await post([TURN]);
  await shows('#stalled', 'Not known yet');
  expect(await page.locator('body').innerText()).not.toMatch(/Nothing|Nobody/);
  collector.isReady = true;
  await shows('#verdict', 'Nothing needs you');
});

test.each([1440, 360])('at %i px, stale data is marked in view when scrolled down', async (width) => {
  const { page, shows, stop } = await openWall(times(60, (i) => asking(`s${i}`)));
  await page.setViewportSize({ ...PHONE, width });
  await shows('#totals', '60 listed');
  await page.evaluate(() => scrollTo(0, 3000));
  await stop();
  await shows('#banner', 'This is how things stood');
  const topmost = () => [scrollY > 2000, document.elementFromPoint(100, 25)?.closest('#banner')?.id];
  expect(await page.evaluate(topmost)).toEqual([true, 'banner']);
});

test('after the computer has slept, the wall is stale before any request has failed', async () => {
  const { page, shows } = await openWall([TURN]);
  await shows('#verdict', 'Nothing needs you');
  await new Promise((held) => page.route('**/api/**', held));
  await page.evaluate(() => {
    const now = Date.now;
    Date.now = () => now() + 3_600_000;
  });
  await shows('#stale', '1h 00m');
  expect(await page.locator('#working .headline').innerText()).not.toContain('1h');
});

test('the filter finds any text on a card, and says when nothing matches', async () => {
  const pull = { type: 'pull_request', session: 's', url: 'https://github.com/acme/app/pull/12' };
  const facts = { branch: 'fix/refunds', cwd: '/work/trees/blue', title: 'Mend the ledger' };
  const { page, shows, cardsIn } = await openWall([started('s', facts), TURN, BUILD, OUTPUT, pull, asking('other')]);
  await shows('#totals', '2 listed');
  for (const text of ['npm run build', 'fix/refunds', '…/blue', '#12', 'LEDGER', 'modules']) {
    await page.locator('#filter').fill(text);
    expect(await cardsIn('#board'), text).toEqual(['s']);
  }
  await page.locator('#filter').fill('zebra');
  expect(await page.locator('.nobody').allInnerTexts()).toEqual(Array(5).fill('No match'));
  await page.setViewportSize(PHONE);
  await shows('.nobody', 'No match');
});

test('of two pull requests, the card links to the one that fails', async () => {
  const pull = (number: number) => ({
    type: 'pull_request',
    session: 's',
    url: `https://github.com/a/b/pull/${number}`,
  });
  const { page, shows } = await openWall([{ ...pull(1), ci: 'failing' }, pull(2)]);
  await shows('#stalled .pull', '#1');
  expect(await page.locator('.pull').getAttribute('href')).toBe(pull(1).url);
});

test('a card in Needs input can be dismissed, and focus moves to the next', async () => {
  const { page, shows, session } = await openWall(['a', 'b', 'c'].map(asking).concat(TURN));
  await shows('#verdict', '3 sessions need you');
  page.on('dialog', (dialog) => dialog.accept());
  for (const [id, next] of ['bc', 'ca', 'as']) {
    await page.locator(`[data-session=${id}] .dismiss`).press('Enter');
    await until(async () => expect(await page.evaluate(() => document.activeElement?.dataset.session)).toBe(next));
    expect(await session(id)).toMatchObject({ status: 'idle' });
  }
});

test('on a phone, each chip brings its column to the top', async () => {
  const failed = (i: number) => ({ type: 'session_ended', session: `f${i}`, outcome: 'failed' });
  const wordy = (i: number) => ({ ...asking(`a${i}`), detail: 'Which of these should it be? '.repeat(i % 5) });
  const { page, shows } = await openWall([...times(40, wordy), ...times(40, failed), TURN, started('resting')]);
  await page.setViewportSize(PHONE);
  await shows('#totals', '82 listed');
  for (const status of ['working', 'stalled', 'idle', 'ready', 'needs_input']) {
    await page.locator(`.chip[href="#${status}"]`).click();
    await until(async () => {
      const [bar, column] = await Promise.all(['#bar', `#${status}`].map((part) => page.locator(part).boundingBox()));
      expect(Math.abs(column.y - bar.height), status).toBeLessThan(2);
    });
  }
});

test('a column is sorted by the age that its cards show', async () => {
  const clock = testClock();
  const { post, shows, cardsIn } = await openWall([{ ...TURN, session: 'hung' }], { clock });
  clock.advance(300_000);
  await post([{ type: 'session_ended', session: 'failed', outcome: 'failed' }]);
  clock.advance(360_000);
  await post([started('short', { project: 'a' }), started('long', { project: 'z' })]);
  await post([TURN, BUILD].map((event) => ({ ...event, session: 'long' })));
  clock.advance(60_000);
  await post([{ ...TURN, session: 'short' }]);
  await shows('[data-session=short]', 'Thinking');
  await shows('#stalled .headline', 'Hung: silent in mid-turn · 12m');
  expect([await cardsIn('#stalled'), await cardsIn('#working')]).toEqual([
    ['hung', 'failed'],
    ['long', 'short'],
  ]);
});

test("an empty wall's event works when pasted into a shell, also behind a proxy's prefix", async () => {
  const { url } = await startCollector();
  const { page, shows } = await open(await underPrefix(url), '/');
  await shows('#sample', 'curl');
  expect(await page.locator('#sign-out').isVisible()).toBe(false);
  await promisify(exec)(await page.locator('#sample').innerText());
  await shows('#idle .project', 'my-first-event');
});

test('with a token, the event carries it, and the wall offers signing out', async () => {
  const file = join(scratchFolder(), 'token');
  writeFileSync(file, 'a-long-enough-secret-token\n', { mode: 0o600 });
  const { url } = await startCollector({ config: { token_file: file } });
  const { page, shows } = await open(url, '/');
  await page.locator('[type=password]').fill('a-long-enough-secret-token');
  await page.keyboard.press('Enter');
  await shows('#sample', 'Bearer');
  const env = { PATH: process.env.PATH, AGENT_STATE_METRICS_TOKEN_FILE: file };
  await promisify(exec)(await page.locator('#sample').innerText(), { env });
  await shows('#idle .project', 'my-first-event');
  await page.getByRole('button', { name: 'Sign out' }).click();
  await page.locator('[type=password]').waitFor();
});

test('a card shows its tmux pane, or else its terminal', async () => {
  const { page, shows } = await openWall([started('in-tmux'), started('plain')]);
  const tmux = { pane: '%3', socket: '/tmp/tmux', target: 'work:2.1' };
  await page.route('**/api/**', async (route) => {
    const json = await (await route.fetch()).json();
    for (const each of json.sessions) each.terminal = { tty: 'pts/4', tmux: each.id === 'plain' ? undefined : tmux };
    await route.fulfill({ json });
  });
  await shows('[data-session=in-tmux] .pane', 'work:2.1');
  await shows('[data-session=plain] .pane', 'pts/4');
  await page.unrouteAll({ behavior: 'wait' });
});
