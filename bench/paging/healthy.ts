// Agents with nothing wrong, some of them waiting for a person. A page is false.
import type { Actor } from './actor.ts';
import {
  CLAUDE,
  CODEX,
  EVERY_AGENT,
  episode,
  failCommand,
  fromBoot,
  midTurn,
  NATIVE,
  NATIVE_AND_CLAUDE,
  OLDER_AGENTS,
  OLDER_CLAUDE,
  runTool,
  type Scenario,
  UNREGISTERED_CLAUDE,
} from './scenario.ts';
import { HOUR, MINUTE, SECOND } from './timeline.ts';

/** Waits until a promised time, and wakes a little late, as real timers do. */
function waitUntil(agent: Actor, due: number): void {
  agent.pass(due - agent.now);
  agent.wait(0, 45 * SECOND);
}

const PARKS: Scenario[] = [
  ...(['poll', 'sleep', 'rate_limit', 'condition'] as const).map((kind) =>
    episode(`Park in a turn: ${kind}, up to 6 h`, NATIVE, (agent) => {
      const length = agent.random.between(2 * MINUTE, 6 * HOUR);
      agent.park(kind, length);
      waitUntil(agent, agent.now + length);
      agent.send('woken');
    }),
  ),
  ...(['wakeup', 'cron', 'quota', 'background', 'condition'] as const).map((kind) =>
    episode(`Park between turns: ${kind}, up to 24 h`, NATIVE, (agent) => {
      const due = agent.now + agent.random.between(2 * MINUTE, 24 * HOUR);
      agent.park(kind, due - agent.now);
      agent.answer();
      waitUntil(agent, due);
      agent.send('woken');
      agent.prompt();
    }),
  ),
  episode('Park with no deadline, up to 1 h', NATIVE, (agent) => {
    agent.park('poll');
    agent.wait(2 * MINUTE, HOUR);
    agent.send('woken');
  }),
  episode('ScheduleWakeup loop, up to 1 h a round', CLAUDE, (agent) => {
    for (let round = agent.random.between(1, 6); round > 0; round--) {
      const due = agent.now + agent.random.between(MINUTE, HOUR);
      agent.scheduleWakeup(due);
      agent.answer();
      waitUntil(agent, due);
      agent.wakeOnSchedule();
      agent.work();
    }
  }),
  episode('Cron job, up to 24 h ahead', CLAUDE, (agent) => {
    const due = agent.now + agent.random.between(5 * MINUTE, 24 * HOUR);
    agent.scheduleCron(due);
    agent.answer();
    waitUntil(agent, due);
    agent.wakeOnSchedule();
  }),
  episode('Background shell, up to 4 h', CLAUDE, (agent) => {
    agent.startBackgroundShell();
    agent.answer();
    agent.wait(2 * MINUTE, 4 * HOUR);
    agent.queueNotice();
    agent.wait(0, 5 * SECOND);
    agent.wakeOnTaskEnd();
  }),
  episode('Notice that waits for a turn of up to 30 min to end', CLAUDE, (agent) => {
    agent.startBackgroundShell();
    agent.queueNotice();
    agent.repeat(agent.random.between(5 * MINUTE, 30 * MINUTE), MINUTE, () => agent.work());
    agent.answer();
    agent.wakeOnTaskEnd();
  }),
  episode('Usage limit that a person resumes 5 min to 3 h after its reset', CLAUDE, (agent) => {
    agent.hitUsageLimit(agent.now + HOUR);
    agent.pass(HOUR);
    agent.waitForPerson(5 * MINUTE, 3 * HOUR);
    agent.prompt();
  }),
  episode('Usage limit, up to 5 h', CLAUDE, (agent) => {
    const resetsAt = agent.now + agent.random.between(10 * MINUTE, 5 * HOUR);
    agent.hitUsageLimit(resetsAt);
    waitUntil(agent, resetsAt);
    agent.prompt();
  }),
  episode('Sleep tool, up to 3 h', CODEX, (agent) => {
    const length = agent.random.between(2 * MINUTE, 3 * HOUR);
    const call = agent.useTool('sleep', { duration_ms: length });
    waitUntil(agent, agent.now + length);
    agent.endTool(call);
  }),
  episode('Command polled every 5 min, up to 3 h', CODEX, (agent) => {
    for (let poll = agent.random.between(2, 36); poll > 0; poll--) {
      const call = agent.useTool('write_stdin', { yield_time_ms: 5 * MINUTE });
      agent.pass(5 * MINUTE);
      agent.endTool(call);
    }
  }),
];

const TOOLS: Scenario[] = [
  episode('Silent tool, no timeout declared, up to 15 min', EVERY_AGENT, (agent) =>
    runTool(agent, () => agent.wait(2 * MINUTE, 15 * MINUTE)),
  ),
  episode('Silent tool within its declared timeout, up to 4 h', EVERY_AGENT, (agent) => {
    const timeout = agent.random.between(10 * MINUTE, 4 * HOUR);
    runTool(agent, () => agent.wait(5 * MINUTE, timeout), timeout);
  }),
  episode('Loop that prints every 5 s to 4 min, up to 1 h', NATIVE_AND_CLAUDE, (agent) => {
    const interval = agent.random.between(5 * SECOND, 4 * MINUTE);
    runTool(agent, (call) => agent.repeat(agent.random.between(15 * MINUTE, HOUR), interval, () => agent.print(call)));
  }),
  episode('Silent CPU-bound tool, up to 1 h', EVERY_AGENT, (agent) =>
    runTool(agent, () => agent.burnCpu(agent.random.between(15 * MINUTE, HOUR))),
  ),
  episode('Silent, idle tool of 17 min to 1 h, no timeout declared', EVERY_AGENT, (agent) =>
    runTool(agent, () => agent.wait(17 * MINUTE, HOUR)),
  ),
  episode('Silent, idle tool of 22 min to 1 h, where a prompt would not show', OLDER_CLAUDE, (agent) =>
    runTool(agent, () => agent.wait(22 * MINUTE, HOUR)),
  ),
  episode('CPU-bound tool of 62 min to 3 h, no timeout declared', EVERY_AGENT, (agent) =>
    runTool(agent, () => agent.burnCpu(agent.random.between(62 * MINUTE, 3 * HOUR))),
  ),
  episode('Printing tool of 62 min to 3 h, no timeout declared', NATIVE_AND_CLAUDE, (agent) =>
    runTool(agent, (call) =>
      agent.repeat(agent.random.between(62 * MINUTE, 3 * HOUR), MINUTE, () => agent.print(call)),
    ),
  ),
  episode('Tests that fail up to 40 times, with a change before each', EVERY_AGENT, (agent) => {
    for (let round = agent.random.between(12, 40); round > 0; round--) {
      agent.work();
      failCommand(agent, 'make test');
    }
  }),
  ...(
    [
      [2, 9],
      [12, 30],
    ] as const
  ).map(([fewest, most]) =>
    episode(`Check that fails ${fewest} to ${most} times, a minute apart, then passes`, EVERY_AGENT, (agent) =>
      agent.repeat(agent.random.between(fewest, most) * MINUTE, MINUTE, () => failCommand(agent, 'make health')),
    ),
  ),
  episode('Subagent at work, up to 3 h', NATIVE_AND_CLAUDE, (agent) => {
    const interval = agent.random.between(10 * SECOND, 405 * SECOND);
    runTool(agent, () =>
      agent.repeat(agent.random.between(15 * MINUTE, 3 * HOUR), interval, () => agent.subagentStep()),
    );
  }),
];

const MODEL: Scenario[] = [
  episode('Model call silent for 405 s', EVERY_AGENT, (agent) => {
    agent.pass(405 * SECOND);
    agent.endTool(agent.startTool());
  }),
  episode('Response streamed with heartbeats, up to 1 h', NATIVE, (agent) =>
    agent.repeat(agent.random.between(10 * MINUTE, HOUR), 10 * SECOND, () => agent.send('heartbeat')),
  ),
  episode('Response that streams for 12 to 30 min, with nothing written', CLAUDE, (agent) =>
    agent.receiveResponse(agent.random.between(12 * MINUTE, 30 * MINUTE)),
  ),
  episode('Retries up to 5 min apart, up to 1 h', NATIVE_AND_CLAUDE, (agent) => {
    const interval = agent.random.between(10 * SECOND, 5 * MINUTE);
    agent.repeat(agent.random.between(5 * MINUTE, HOUR), interval, () => agent.retry());
  }),
];

const PEOPLE_AND_HOSTS: Scenario[] = [
  episode('Permission prompt, up to 3 h, then a silent tool', NATIVE_AND_CLAUDE, (agent) => {
    const allow = agent.askPermission();
    agent.waitForPerson(20 * MINUTE, 3 * HOUR);
    allow();
    runTool(agent, () => agent.wait(SECOND, 601 * SECOND));
  }),
  episode('Permission prompt of up to 3 h, seen only as an open tool', OLDER_CLAUDE, (agent) =>
    runTool(agent, () => agent.waitForPerson(20 * MINUTE, 3 * HOUR)),
  ),
  episode('Permission prompt of up to 3 h, with no registry and nothing written', UNREGISTERED_CLAUDE, (agent) =>
    agent.waitForPerson(20 * MINUTE, 3 * HOUR),
  ),
  episode('Codex approval of 20 min to 3 h, without hooks', CODEX, (agent) => {
    const call = agent.startEscalatedTool();
    agent.waitForPerson(20 * MINUTE, 3 * HOUR);
    agent.endTool(call);
  }),
  episode('Codex command that is approved at once, and runs for 7 to 14 min', CODEX, (agent) => {
    const call = agent.startEscalatedTool(15 * MINUTE);
    agent.waitForPerson(SECOND, 20 * SECOND);
    agent.wait(7 * MINUTE, 14 * MINUTE);
    agent.endTool(call);
  }),
  episode('Question, up to 3 h', CODEX, (agent) => {
    const call = agent.useTool('request_user_input', {});
    agent.waitForPerson(20 * MINUTE, 3 * HOUR);
    agent.endTool(call);
  }),
  episode('Host asleep in a tool, up to 14 h', EVERY_AGENT, (agent) =>
    runTool(agent, () => {
      agent.wait(SECOND, MINUTE);
      agent.suspendHost(agent.random.between(20 * MINUTE, 14 * HOUR));
      agent.wait(MINUTE, 5 * MINUTE);
    }),
  ),
  episode('Host asleep through a wake-up, up to 14 h', CLAUDE, (agent) => {
    agent.scheduleWakeup(agent.now + 20 * MINUTE);
    agent.answer();
    agent.suspendHost(agent.random.between(HOUR, 14 * HOUR));
    agent.wait(0, 19 * MINUTE);
    agent.wakeOnSchedule();
  }),
  episode('Idle between turns, up to 16 h', EVERY_AGENT, (agent) => {
    agent.answer();
    agent.wait(20 * MINUTE, 16 * HOUR);
    agent.prompt();
  }),
  episode('Idle after a turn with no marked end, up to 16 h', OLDER_AGENTS, (agent) => {
    agent.answer();
    agent.wait(20 * MINUTE, 16 * HOUR);
    agent.prompt();
  }),
  fromBoot('Slow start, up to 2 min', NATIVE, (agent) => {
    agent.wait(30 * SECOND, 2 * MINUTE);
    agent.prompt();
    agent.answer();
  }),
  midTurn('Cancelled in a tool', EVERY_AGENT, (agent) => {
    agent.startTool();
    agent.wait(SECOND, 2 * MINUTE);
    agent.interrupt();
    agent.exit();
  }),
  midTurn('Finished and exited', EVERY_AGENT, (agent) => {
    agent.answer();
    agent.exit();
  }),
];

export const HEALTHY: readonly Scenario[] = [...PARKS, ...TOOLS, ...MODEL, ...PEOPLE_AND_HOSTS];
