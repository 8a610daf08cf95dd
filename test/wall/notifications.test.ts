import type { Page } from 'playwright-core';
import { expect, test } from 'vitest';
import { OTHER_HOST, useBrowser } from '../support/browser.ts';
import { startCollector, testClock } from '../support/collector.ts';
import { until } from '../support/until.ts';

const open = useBrowser();
const event = (type: string, session: string, more = {}) => ({ type, session, ...more });
const asking = (session: string) => event('input_requested', session);

/** Keeps each real notification that the page makes. */
function record() {
  window.told = [];
  window.Notification = class extends Notification {
    constructor(title: string, options?: NotificationOptions) {
      super(title, options);
      window.told.push(this);
    }
  };
}

const told = (page: Page) => page.evaluate(() => window.told.map(({ title }) => title));
const isTold = (page: Page, titles: string[]) => until(async () => expect(await told(page)).toEqual(titles));

async function openWall(events: object[] = []) {
  const clock = testClock();
  const collector = await startCollector({ clock });
  await collector.post(events);
  const { page, shows } = await open(collector.url, '/', { permissions: ['notifications'] });
  await page.context().addInitScript(record);
  await page.getByRole('button', { name: 'Notify me' }).click();
  await shows('#notify-note', 'you are told');
  await page.reload();
  await shows('#verdict', 'session');
  return { ...collector, clock, page, shows };
}

test('each change is told once, what was already so is not, and a click leads to the session', async () => {
  const facts = { project: 'shop', title: 'Fix login', mode: 'interactive' };
  const { page, post, clock, shows } = await openWall([asking('old'), event('session_started', 's', facts)]);
  const titles: string[] = [];
  const turn = event('turn_started', 's');
  const end = event('turn_ended', 's');
  for (const [need, events] of [
    ['Needs input', [turn, asking('s')]],
    ['Finished', [end]],
    ['Stalled', [turn, { ...end, outcome: 'failed' }]],
  ]) {
    clock.advance(5000);
    await post(events);
    titles.push(`${need}: shop · Fix login`);
    await isTold(page, titles);
  }
  const opened = page.context().waitForEvent('page');
  await page.evaluate(() => window.told.at(-1).dispatchEvent(new Event('click')));
  await (await opened).waitForURL('**/sessions/s?agent=native');

  await page.getByRole('button', { name: 'Notify me', pressed: true }).click();
  await post([asking('unheard')]);
  await shows('#totals', '3 listed');
  expect(await told(page)).toEqual(titles);
});

test('a turn that begins and ends between two looks is told', async () => {
  const turn = event('turn_started', 's');
  const end = event('turn_ended', 's');
  const { page, post, clock, collector } = await openWall([asking('old'), turn, end]);
  const look = await new Promise((hold) => page.route('**/api/**', hold, { times: 1 }));
  clock.advance(5000);
  await post([turn]);
  clock.advance(1000);
  await until(() => expect(collector.listed().at(-1).judged?.status).toBe('working'));
  await post([end]);
  await look.continue();
  await isTold(page, ['Finished: s']);
});

test('what a catch-up or a reconnection finds is not told', async () => {
  const { page, post, shows, collector } = await openWall([asking('old')]);
  collector.isReady = false;
  await post([asking('history')]);
  await shows('#verdict', 'Catching up');
  await post([asking('more history')]);
  collector.isReady = true;
  await shows('#verdict', '3 sessions need you');
  await page.context().setOffline(true);
  await shows('#verdict', 'Out of touch');
  await post([asking('meanwhile')]);
  await page.context().setOffline(false);
  await shows('#verdict', '4 sessions need you');
  await post([asking('new')]);
  await isTold(page, ['Needs input: new']);
});

test('of two tabs one tells, and the other takes over when it closes', async () => {
  const { page, post, url } = await openWall();
  const second = await page.context().newPage();
  await second.goto(url);
  await second.locator('#welcome').waitFor();
  await post([asking('a')]);
  await isTold(page, ['Needs input: a']);
  await second.locator('[data-session=a]').waitFor();
  await page.close();
  await until(async () => expect((await second.evaluate(() => navigator.locks.query())).pending).toEqual([]));
  await post([asking('b')]);
  await isTold(second, ['Needs input: b']);
});

test('a hidden tab tells although its timers do not run, and a flood is one notification', async () => {
  const { page, post } = await openWall();
  // An automated tab is never hidden, so this does to it what a browser would.
  await page.evaluate(
    () =>
      new Promise((stopped) => {
        Object.defineProperty(document, 'hidden', { value: true });
        window.setTimeout = () => {
          stopped(null);
          return 0;
        };
      }),
  );
  await post([...'abcdefgh'].map(asking));
  await isTold(page, ['8 more sessions need you']);
});

test('a denied or unavailable permission is explained', async () => {
  const { url } = await startCollector({ config: { allowed_hosts: [OTHER_HOST] } });
  for (const [site, note] of [
    [url, 'blocks notifications'],
    [url.replace('127.0.0.1', OTHER_HOST), 'only over HTTPS or from localhost'],
  ]) {
    const { page, shows } = await open(site, '/', { permissions: [] });
    await page.getByRole('button', { name: 'Notify me' }).click();
    await shows('#notify-note', note);
    expect(await page.locator('#notify').getAttribute('aria-pressed')).toBe('false');
  }
});
