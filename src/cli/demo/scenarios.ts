// What happens to the simulated sessions. With the default thresholds, the first minute after the demo opens shows
// every status, stall reason, cause and kind of park. Each scenario starts with a launched session and ends between
// turns.
import { BUILD, MIGRATION, PROFILES, type Profile } from './samples.ts';
import type { Script } from './script.ts';

export interface Scenario {
  profile: Profile;
  mode: 'headless' | 'interactive';
  write(script: Script): void;
}

const MINUTE = 60;

function longBuild(script: Script): void {
  script.begin().work(4 * MINUTE);
  script.openIn(7 * MINUTE + 12).run(BUILD, 13 * MINUTE);
  script.work(3 * MINUTE).finish();
}

function wantsPermission(script: Script): void {
  script.begin().work(6 * MINUTE);
  script.openIn(3 * MINUTE + 20).ask('permission', 'git push --force-with-lease origin fix/refunds', 9 * MINUTE);
  script.work(5 * MINUTE).finish();
}

/** Silent for longer than the hang timeout, and excused. */
function waitsForCi(script: Script): void {
  script
    .begin()
    .emit({ type: 'stage' })
    .work(5 * MINUTE);
  script.pullRequest({ ci: 'pending' }).park('poll', 30 * MINUTE, 'CI for main settles');
  script.openIn(12 * MINUTE + 5).wakeAfter(19 * MINUTE, 38);
  script.emit({ type: 'stage' }).pullRequest({ state: 'merged', ci: 'passing' }).think().finish();
}

function hangs(script: Script): void {
  script.begin().work(4 * MINUTE);
  script.openIn(13 * MINUTE + 40).wait(22 * MINUTE);
  script.finish('interrupted');
}

function opensCleanPull(script: Script): void {
  script
    .begin()
    .fillContext(0.85)
    .work(9 * MINUTE);
  script.pullRequest({ ci: 'passing', review: 'approved', merge: 'ready' }).finish();
  script.openIn(4 * MINUTE + 30).wait(16 * MINUTE);
  script.pullRequest({ state: 'merged' }).wait(MINUTE);
}

/** Its agent marks no end of a turn. */
function rests(script: Script): void {
  script.begin().work(5 * MINUTE);
  script.emit({ type: 'turn_may_be_over' }).openIn(11 * MINUTE);
  script.wait(18 * MINUTE);
}

function fillsItsContext(script: Script): void {
  script.begin().work(3 * MINUTE);
  script
    .fillContext(0.9)
    .think()
    .openIn(1)
    .work(4 * MINUTE);
  script.emit({ type: 'loop_detected' }).work(6 * MINUTE);
  script.finish();
}

function waitsForQuietHost(script: Script): void {
  script.begin().work(3 * MINUTE);
  script.park('condition', 30 * MINUTE, 'load below 8 for 5m').openIn(4 * MINUTE + 12);
  script.wakeAfter(17 * MINUTE, 200);
  script.run(BUILD, MINUTE).think().finish();
}

function dies(script: Script): void {
  script.begin().work(5 * MINUTE);
  script.emit({ type: 'session_ended', killed: true }).openIn(2 * MINUTE);
  script.wait(2 * MINUTE + 20);
  script.launch().begin().think(5).park('sleep', 90, 'the dev server comes up').wakeAfter(90);
  script.work(4 * MINUTE).finish();
}

function failsThenBacksOff(script: Script): void {
  script.begin().work(4 * MINUTE);
  script.retry(5).finish('failed').openIn(MINUTE).wait(90);
  script.begin().retry(2).park('rate_limit', 45, 'the provider is overloaded').wakeAfter(45);
  script.work(5 * MINUTE).finish();
}

function oversleeps(script: Script): void {
  script.begin().work(3 * MINUTE);
  script.park('wakeup', 5 * MINUTE, 'check the canary deploy').finish();
  script.openIn(5 * MINUTE + 30).wait(11 * MINUTE);
  script.emit({ type: 'park_cancelled' }).begin().think().finish();
}

function leavesPullUnfinished(script: Script): void {
  script.begin().work(7 * MINUTE);
  script.pullRequest({ ci: 'failing', review: 'changes_requested' }).finish();
  script.openIn(8 * MINUTE).wait(8 * MINUTE + 40);
  script
    .begin()
    .think(4)
    .ask('question', 'Keep the old endpoint for one more release?', 3 * MINUTE);
  script.work(4 * MINUTE).pullRequest({ state: 'merged', ci: 'passing', review: 'approved' });
  script.finish();
}

function runsOnSchedule(script: Script): void {
  script.begin().work(4 * MINUTE);
  script.park('quota', 20 * MINUTE, 'the usage limit resets').finish();
  script.openIn(20 * MINUTE - 15).wakeAfter(20 * MINUTE - 1);
  script
    .begin()
    .think(3)
    .park('background', 10 * MINUTE, 'npm run test:e2e')
    .finish()
    .wakeAfter(20);
  script
    .begin()
    .think(3)
    .park('cron', 5 * MINUTE, 'triage new issues')
    .finish();
  script.wakeAfter(5 * MINUTE - 1);
}

function neverBoots(script: Script): void {
  script
    .launch(true)
    .openIn(80)
    .wait(7 * MINUTE);
}

function loops(script: Script): void {
  script.begin().work(4 * MINUTE);
  for (let attempt = 1; attempt <= 30; attempt++) {
    script.think().attempt('npm run db:migrate', 6, 'error');
    if (attempt === 14) script.openIn(1);
  }
  script.work(4 * MINUTE).finish();
}

/** Its agent does not record the prompt, so all that shows is a silent tool. */
function waitsAtUnseenPrompt(script: Script): void {
  script.emit({ type: 'session_info', may_ask: true });
  script.begin().work(4 * MINUTE);
  script.openIn(17 * MINUTE).attempt('rm -rf node_modules', 24 * MINUTE, 'ok');
  script.work(5 * MINUTE).finish();
}

function outlastsItsLimit(script: Script): void {
  script.begin().work(6 * MINUTE);
  script.emit({ type: 'parked', kind: 'quota', deadline_seconds: 15 * MINUTE, needs_resume: true });
  script.finish('interrupted').openIn(18 * MINUTE);
  script.wait(24 * MINUTE).emit({ type: 'park_cancelled' });
}

function missesItsNotice(script: Script): void {
  script.begin().work(5 * MINUTE);
  script.park('background', 10 * MINUTE, 'npm run test:e2e').finish();
  script.wakeAfter(3 * MINUTE).emit({ type: 'wake_queued' });
  script.openIn(25).wait(6 * MINUTE);
  script.begin().think().finish();
}

function printsForOverAnHour(script: Script): void {
  script.begin().work(3 * MINUTE);
  script.consultLocalModel().consultLocalModel().think();
  script.openIn(62 * MINUTE).run(MIGRATION, 85 * MINUTE, 10);
  script.think().finish();
}

export const SCENARIOS: readonly Scenario[] = [
  { profile: PROFILES.opus, mode: 'interactive', write: longBuild },
  { profile: PROFILES.sonnet, mode: 'interactive', write: wantsPermission },
  { profile: PROFILES.stella, mode: 'headless', write: waitsForCi },
  { profile: PROFILES.codex, mode: 'headless', write: hangs },
  { profile: PROFILES.opus, mode: 'headless', write: opensCleanPull },
  { profile: PROFILES.gemini, mode: 'interactive', write: rests },
  { profile: PROFILES.codex, mode: 'interactive', write: fillsItsContext },
  { profile: PROFILES.sonnet, mode: 'headless', write: waitsForQuietHost },
  { profile: PROFILES.local, mode: 'headless', write: dies },
  { profile: PROFILES.stella, mode: 'headless', write: failsThenBacksOff },
  { profile: PROFILES.sonnet, mode: 'interactive', write: oversleeps },
  { profile: PROFILES.codex, mode: 'interactive', write: leavesPullUnfinished },
  { profile: PROFILES.opus, mode: 'interactive', write: runsOnSchedule },
  { profile: PROFILES.gemini, mode: 'headless', write: neverBoots },
  { profile: PROFILES.sonnet, mode: 'headless', write: loops },
  { profile: PROFILES.codex, mode: 'interactive', write: waitsAtUnseenPrompt },
  { profile: PROFILES.opus, mode: 'interactive', write: outlastsItsLimit },
  { profile: PROFILES.sonnet, mode: 'interactive', write: missesItsNotice },
  { profile: PROFILES.codex, mode: 'headless', write: printsForOverAnHour },
];
