// What happens to the simulated sessions. With the default thresholds, the first minute after the demo opens shows
// every status, stall reason and kind of park. Each plot starts with a launched session and ends between turns.
import { BUILD, PLAYERS, type Player } from './cast.ts';
import type { Story } from './story.ts';

export interface Plot {
  player: Player;
  mode: 'headless' | 'interactive';
  tell(story: Story): void;
}

const MINUTE = 60;

function longBuild(story: Story): void {
  story.begin().work(4 * MINUTE);
  story.openIn(7 * MINUTE + 12).run(BUILD, 13 * MINUTE);
  story.work(3 * MINUTE).finish();
}

function wantsPermission(story: Story): void {
  story.begin().work(6 * MINUTE);
  story.openIn(3 * MINUTE + 20).ask('permission', 'git push --force-with-lease origin fix/refunds', 9 * MINUTE);
  story.work(5 * MINUTE).finish();
}

/** Silent for longer than the hang timeout, and excused. */
function waitsForCi(story: Story): void {
  story
    .begin()
    .say({ type: 'stage' })
    .work(5 * MINUTE);
  story.pullRequest({ ci: 'pending' }).park('poll', 30 * MINUTE, 'CI for main settles');
  story.openIn(12 * MINUTE + 5).wakeAfter(19 * MINUTE, 38);
  story.say({ type: 'stage' }).pullRequest({ state: 'merged', ci: 'passing' }).think().finish();
}

function hangs(story: Story): void {
  story.begin().work(4 * MINUTE);
  story.openIn(13 * MINUTE + 40).wait(22 * MINUTE);
  story.finish('interrupted');
}

function opensCleanPull(story: Story): void {
  story
    .begin()
    .fillContext(0.85)
    .work(9 * MINUTE);
  story.pullRequest({ ci: 'passing', review: 'approved', merge: 'ready' }).finish();
  story.openIn(4 * MINUTE + 30).wait(16 * MINUTE);
  story.pullRequest({ state: 'merged' }).wait(MINUTE);
}

function rests(story: Story): void {
  story.begin().work(5 * MINUTE);
  story.finish().openIn(6 * MINUTE);
  story.wait(18 * MINUTE);
}

function fillsItsContext(story: Story): void {
  story.begin().work(3 * MINUTE);
  story
    .fillContext(0.9)
    .think()
    .openIn(1)
    .work(4 * MINUTE);
  story.say({ type: 'loop_detected' }).work(6 * MINUTE);
  story.finish();
}

function waitsForQuietHost(story: Story): void {
  story.begin().work(3 * MINUTE);
  story.park('condition', 30 * MINUTE, 'load below 8 for 5m').openIn(4 * MINUTE + 12);
  story.wakeAfter(17 * MINUTE, 200);
  story.run(BUILD, MINUTE).think().finish();
}

function dies(story: Story): void {
  story.begin().work(5 * MINUTE);
  story.say({ type: 'session_ended', killed: true }).openIn(2 * MINUTE);
  story.wait(2 * MINUTE + 20);
  story.launch().begin().think(5).park('sleep', 90, 'the dev server comes up').wakeAfter(90);
  story.work(4 * MINUTE).finish();
}

function failsThenBacksOff(story: Story): void {
  story.begin().work(4 * MINUTE);
  story.retry(5).finish('failed').openIn(MINUTE).wait(90);
  story.begin().retry(2).park('rate_limit', 45, 'the provider is overloaded').wakeAfter(45);
  story.work(5 * MINUTE).finish();
}

function oversleeps(story: Story): void {
  story.begin().work(3 * MINUTE);
  story.park('wakeup', 5 * MINUTE, 'check the canary deploy').finish();
  story.openIn(5 * MINUTE + 30).wait(11 * MINUTE);
  story.say({ type: 'park_cancelled' }).begin().think().finish();
}

function leavesPullUnfinished(story: Story): void {
  story.begin().work(7 * MINUTE);
  story.pullRequest({ ci: 'failing', review: 'changes_requested' }).finish();
  story.openIn(8 * MINUTE).wait(8 * MINUTE + 40);
  story
    .begin()
    .think(4)
    .ask('question', 'Keep the old endpoint for one more release?', 3 * MINUTE);
  story.work(4 * MINUTE).pullRequest({ state: 'merged', ci: 'passing', review: 'approved' });
  story.finish();
}

function runsOnSchedule(story: Story): void {
  story.begin().work(4 * MINUTE);
  story.park('quota', 20 * MINUTE, 'the usage limit resets').finish();
  story.openIn(20 * MINUTE - 15).wakeAfter(20 * MINUTE - 1);
  story
    .begin()
    .think(3)
    .park('background', 10 * MINUTE, 'npm run test:e2e')
    .finish()
    .wakeAfter(20);
  story
    .begin()
    .think(3)
    .park('cron', 5 * MINUTE, 'triage new issues')
    .finish();
  story.wakeAfter(5 * MINUTE - 1);
}

function neverBoots(story: Story): void {
  story
    .launch(true)
    .openIn(80)
    .wait(7 * MINUTE);
}

export const PLOTS: readonly Plot[] = [
  { player: PLAYERS.opus, mode: 'interactive', tell: longBuild },
  { player: PLAYERS.sonnet, mode: 'interactive', tell: wantsPermission },
  { player: PLAYERS.stella, mode: 'headless', tell: waitsForCi },
  { player: PLAYERS.codex, mode: 'headless', tell: hangs },
  { player: PLAYERS.opus, mode: 'headless', tell: opensCleanPull },
  { player: PLAYERS.gemini, mode: 'interactive', tell: rests },
  { player: PLAYERS.codex, mode: 'interactive', tell: fillsItsContext },
  { player: PLAYERS.sonnet, mode: 'headless', tell: waitsForQuietHost },
  { player: PLAYERS.local, mode: 'headless', tell: dies },
  { player: PLAYERS.stella, mode: 'headless', tell: failsThenBacksOff },
  { player: PLAYERS.sonnet, mode: 'interactive', tell: oversleeps },
  { player: PLAYERS.codex, mode: 'interactive', tell: leavesPullUnfinished },
  { player: PLAYERS.opus, mode: 'interactive', tell: runsOnSchedule },
  { player: PLAYERS.gemini, mode: 'headless', tell: neverBoots },
];
