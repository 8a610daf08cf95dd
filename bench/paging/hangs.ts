// Agents that get stuck. A stall that does not page is missed.
import {
  CLAUDE,
  CLAUDE_AND_CODEX,
  CODEX,
  EVERY_AGENT,
  failCommand,
  fromBoot,
  midTurn,
  NATIVE,
  NATIVE_AND_CLAUDE,
  OLDER_AGENTS,
  OLDER_CLAUDE,
  type Scenario,
  UNREGISTERED_CLAUDE,
} from './scenario.ts';
import { AFTERMATH, HOUR, MINUTE, SECOND } from './timeline.ts';

const SILENCES: readonly Scenario[] = [
  midTurn('Silent server', EVERY_AGENT, (agent) => agent.getStuck()),
  midTurn('Silent server after the host wakes', EVERY_AGENT, (agent) => {
    agent.suspendHost(agent.random.between(20 * MINUTE, 14 * HOUR));
    agent.getStuck();
  }),
  midTurn('Frozen tool', EVERY_AGENT, (agent) => {
    agent.startTool();
    agent.getStuck();
  }),
  midTurn('Frozen tool that declared a timeout of up to 1 h', EVERY_AGENT, (agent) => {
    agent.startTool(agent.random.between(2 * MINUTE, HOUR));
    agent.getStuck();
  }),
  midTurn('Frozen tool, with no registry', UNREGISTERED_CLAUDE, (agent) => {
    agent.startTool();
    agent.getStuck();
  }),
  midTurn('Frozen tool, where a prompt would not show', OLDER_CLAUDE, (agent) => {
    agent.startTool();
    agent.getStuck();
  }),
  midTurn('Codex command that is approved at once, and freezes', CODEX, (agent) => {
    agent.startEscalatedTool();
    agent.waitForPerson(SECOND, 20 * SECOND);
    agent.getStuck();
  }),
  midTurn('Tool that prints, then freezes', NATIVE_AND_CLAUDE, (agent) => {
    const call = agent.startTool();
    agent.repeat(agent.random.between(MINUTE, 40 * MINUTE), 20 * SECOND, () => agent.print(call));
    agent.getStuck();
  }),
  midTurn('Tool that spins for ever', EVERY_AGENT, (agent) => {
    agent.startTool();
    agent.getStuck();
    agent.burnCpu(AFTERMATH);
  }),
  midTurn('Tool that prints for ever', NATIVE_AND_CLAUDE, (agent) => {
    const call = agent.startTool();
    agent.getStuck();
    agent.repeat(AFTERMATH, 30 * SECOND, () => agent.print(call));
  }),
  midTurn('Hang behind a tool left open by an earlier turn', EVERY_AGENT, (agent) => {
    agent.startTool(8 * HOUR);
    agent.wait(SECOND, MINUTE);
    agent.prompt();
    agent.work();
    agent.getStuck();
  }),
  midTurn("Hang behind tomorrow's cron", CLAUDE, (agent) => {
    agent.scheduleCron(agent.now + 24 * HOUR);
    agent.work();
    agent.getStuck();
  }),
  midTurn('Hang behind a background shell', CLAUDE, (agent) => {
    agent.startBackgroundShell();
    agent.work();
    agent.getStuck();
  }),
  midTurn('Hang behind a background shell that prints', CLAUDE, (agent) => {
    agent.startBackgroundShell();
    agent.work();
    agent.getStuck();
    agent.repeat(AFTERMATH, 30 * SECOND, () => agent.truth.backgroundOutputs.push(agent.now));
  }),
  midTurn('Hang behind a monitor that prints', CLAUDE, (agent) => {
    agent.startMonitor();
    agent.work();
    agent.getStuck();
    agent.repeat(AFTERMATH, 30 * SECOND, () => agent.truth.monitorOutputs.push(agent.now));
  }),
  midTurn('Background shell that hangs after the turn has ended', CLAUDE, (agent) => {
    agent.startBackgroundShell();
    agent.answer();
    agent.getStuck();
  }),
  midTurn('Notice that is never delivered', CLAUDE, (agent) => {
    agent.startBackgroundShell();
    agent.answer();
    agent.wait(MINUTE, HOUR);
    agent.queueNotice();
    agent.getStuck();
  }),
  midTurn('Usage limit that resets, with nobody to resume it', NATIVE, (agent) => {
    agent.send('parked', { kind: 'quota', deadline_seconds: HOUR / SECOND, needs_resume: true });
    agent.answer();
    agent.pass(HOUR);
    agent.getStuck();
  }),
  midTurn('Subagent that hangs', NATIVE_AND_CLAUDE, (agent) => {
    agent.startTool();
    agent.repeat(agent.random.between(MINUTE, HOUR), 30 * SECOND, () => agent.subagentStep());
    agent.getStuck();
  }),
  midTurn('Overdue park', NATIVE, (agent) => {
    const length = agent.random.between(MINUTE, 2 * HOUR);
    agent.park('poll', length);
    agent.pass(length);
    agent.getStuck();
  }),
  midTurn('Sleep tool that never returns', CODEX, (agent) => {
    const length = agent.random.between(MINUTE, 2 * HOUR);
    agent.useTool('sleep', { duration_ms: length });
    agent.pass(length);
    agent.getStuck();
  }),
  midTurn('Wake-up that never comes', CLAUDE, (agent) => {
    const due = agent.now + agent.random.between(2 * MINUTE, HOUR);
    agent.scheduleWakeup(due);
    agent.answer();
    agent.pass(due - agent.now);
    agent.getStuck();
  }),
  fromBoot('Never booted', NATIVE, (agent) => agent.getStuck()),
  midTurn('Killed in a tool', EVERY_AGENT, (agent) => {
    agent.startTool();
    agent.wait(SECOND, 2 * MINUTE);
    agent.kill();
  }),
  midTurn('Killed with a wake-up pending', CLAUDE, (agent) => {
    agent.scheduleWakeup(agent.now + HOUR);
    agent.answer();
    agent.wait(SECOND, 50 * MINUTE);
    agent.kill();
  }),
  midTurn('Turn that failed', EVERY_AGENT, (agent) => {
    agent.fail();
    agent.getStuck();
  }),
  midTurn('Endless heartbeats', NATIVE, (agent) => {
    agent.getStuck();
    agent.repeat(AFTERMATH, agent.random.between(5 * SECOND, MINUTE), () => agent.send('heartbeat'));
  }),
  midTurn('Endless retries', NATIVE_AND_CLAUDE, (agent) => {
    agent.getStuck();
    agent.repeat(AFTERMATH, agent.random.between(30 * SECOND, 5 * MINUTE), () => agent.retry());
  }),
];

/** Each is a step away from how a finished turn looks. */
const NEAR_TURN_ENDS: readonly Scenario[] = [
  midTurn('Hang after text, where turns have a marked end', CLAUDE_AND_CODEX, (agent) => {
    agent.comment();
    agent.getStuck();
  }),
  midTurn('Hang after text, where turns have no marked end', OLDER_AGENTS, (agent) => {
    agent.comment();
    agent.getStuck();
  }),
  midTurn('Hang after text and a tool, where turns have no marked end', OLDER_AGENTS, (agent) => {
    agent.comment();
    agent.work();
    agent.getStuck();
  }),
  midTurn('Hang in a turn that went on after it was taken as over', OLDER_AGENTS, (agent) => {
    agent.comment();
    agent.wait(12 * MINUTE, 30 * MINUTE);
    agent.work();
    agent.getStuck();
  }),
  midTurn('Hang on the prompt after a turn with no marked end', OLDER_AGENTS, (agent) => {
    agent.answer();
    agent.wait(SECOND, 2 * HOUR);
    agent.prompt();
    agent.getStuck();
  }),
];

const LOOPS: readonly Scenario[] = [
  midTurn('One call that fails for ever', EVERY_AGENT, (agent) => {
    agent.getStuck();
    agent.repeat(AFTERMATH, agent.random.between(20 * SECOND, MINUTE), () => failCommand(agent, 'make test'));
  }),
  midTurn('Two calls that fail in turn for ever', EVERY_AGENT, (agent) => {
    agent.getStuck();
    agent.repeat(AFTERMATH, 3 * MINUTE, () => {
      failCommand(agent, 'make test');
      failCommand(agent, 'make clean');
    });
  }),
  midTurn('One call that succeeds for ever', EVERY_AGENT, (agent) => {
    agent.getStuck();
    agent.repeat(AFTERMATH, 90 * SECOND, () => agent.endTool(agent.startTool(undefined, 'make test')));
  }),
];

export const HANGS: readonly Scenario[] = [...SILENCES, ...NEAR_TURN_ENDS, ...LOOPS];
