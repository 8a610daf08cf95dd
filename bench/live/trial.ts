// One row, inside the sandbox: starts the mock, the collector and the agent, and prints the status at the end.
import { setTimeout as delay } from 'node:timers/promises';
import { scrape, startCollector, statusIn } from './collector.ts';
import { DRIVERS } from './drivers/index.ts';
import { HOME, note, OUT, PROJECT, run, USER_ENV, write } from './machine.ts';
import { type Answer, say } from './mock/call.ts';
import { MockModel } from './mock/model.ts';
import { startNetwork } from './mock/network.ts';
import { startNoise } from './mock/noise.ts';
import type { Has } from './options.ts';
import type { Trial } from './rows.ts';
import { SITUATIONS, type Situation, streamText } from './situations.ts';
import { HeadlessUser, TerminalUser, type User } from './user.ts';

const PROMPT = 'Do the job.';
const NEIGHBOUR_PROMPT = 'Say hello.';

const trial: Trial = JSON.parse(process.argv[2] ?? '');
const has: Has = (option) => trial.options.includes(option);
const driver = DRIVERS[trial.agent];
const situation: Situation = SITUATIONS[trial.situation];
const users: User[] = [];

async function main(): Promise<string> {
  const greet: Answer = has('busy-neighbour') ? streamText : (call) => say(call, 'Hello');
  const model = new MockModel(driver, trial.mode === 'tui', { [NEIGHBOUR_PROMPT]: greet, [PROMPT]: situation.answer });
  const network = startNetwork(model, has);
  const noise = has('noise') ? startNoise() : undefined;
  const env = { ...USER_ENV, ...network.env, ...driver.configure({ url: network.url, has, noise }) };
  write(`${PROJECT}/README.md`, '# shop\n');
  write(`${HOME}/.bashrc`, 'PS1="$ "\n');
  run('git', ['init', '-q']);
  await startCollector(has);

  async function startAgent(prompt: string): Promise<User> {
    const user = trial.mode === 'tui' ? new TerminalUser(driver, env, has) : new HeadlessUser(driver, env);
    users.unshift(user);
    await user.start(prompt, () => model.callsFor(prompt) > 0);
    return user;
  }
  if (has('neighbour') || has('busy-neighbour')) {
    await startAgent(NEIGHBOUR_PROMPT);
    // The time that a person takes to turn to another terminal.
    await delay(3000);
  }
  const user = await startAgent(PROMPT);
  await situation.act?.(user);
  return watch(() => has('until-retry') && model.callsFor(PROMPT) > 1);
}

/** Notes each change of status while the situation lasts, and returns the last. */
async function watch(endsEarly: () => boolean): Promise<string> {
  note({ began: trial.situation });
  const end = Date.now() + trial.seconds * 1000;
  for (let last: string | undefined; ; await delay(Math.max(0, Math.min(1000, end - Date.now())))) {
    const isLast = Date.now() >= end || endsEarly();
    const metrics = await scrape();
    const status = statusIn(metrics);
    if (status !== last) note({ status });
    last = status;
    if (!isLast) continue;
    write(`${OUT}/metrics.txt`, metrics);
    return status;
  }
}

process.on('exit', () => write(`${OUT}/screen.txt`, users.map((user) => `${user.screen()}\n`).join('\n')));
process.on('uncaughtException', (error) => {
  console.error(`${error.message}\n${error.stack}`);
  process.exit(2);
});
console.log(await main());
process.exit(0);
