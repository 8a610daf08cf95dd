// Stalls that must page.
import { CLAUDE, CODEX, EVERY_AGENT, fromBoot, midTurn, NATIVE, NATIVE_AND_CLAUDE, type Scenario } from './scenario.ts';
import { AFTERMATH, HOUR, MINUTE, SECOND } from './timeline.ts';

export const HANGS: readonly Scenario[] = [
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
