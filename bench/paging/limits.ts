// Cases that the collector gets wrong, because from outside each looks just like its opposite.
import { CLAUDE, CODEX, EVERY_AGENT, episode, midTurn, NATIVE_AND_CLAUDE, runTool, type Scenario } from './scenario.ts';
import { AFTERMATH, HOUR, MINUTE, SECOND } from './timeline.ts';

export const LIMITS: readonly Scenario[] = [
  episode('Response that streams for 12 to 30 min, with nothing written', CLAUDE, (agent) =>
    agent.wait(12 * MINUTE, 30 * MINUTE),
  ),
  episode('Silent, idle tool of 17 min to 1 h, no timeout declared', EVERY_AGENT, (agent) =>
    runTool(agent, () => agent.wait(17 * MINUTE, HOUR)),
  ),
  episode('CPU-bound tool of 62 min to 3 h, no timeout declared', EVERY_AGENT, (agent) =>
    runTool(agent, () => agent.burnCpu(agent.random.between(62 * MINUTE, 3 * HOUR))),
  ),
  episode('Printing tool of 62 min to 3 h, no timeout declared', NATIVE_AND_CLAUDE, (agent) =>
    runTool(agent, (call) =>
      agent.repeat(agent.random.between(62 * MINUTE, 3 * HOUR), MINUTE, () => agent.print(call)),
    ),
  ),
  episode('Codex approval of 20 min to 3 h, without hooks', CODEX, (agent) =>
    runTool(agent, () => agent.wait(20 * MINUTE, 3 * HOUR)),
  ),
  episode('Usage limit that a person resumes 5 min to 3 h after its reset', CLAUDE, (agent) => {
    agent.hitUsageLimit(agent.now + HOUR);
    agent.wait(HOUR + 5 * MINUTE, 4 * HOUR);
    agent.prompt();
  }),
  midTurn('Background shell that hangs after the turn has ended', CLAUDE, (agent) => {
    agent.startBackgroundShell();
    agent.answer();
    agent.getStuck();
  }),
  midTurn('Agent that repeats the same calls for ever', EVERY_AGENT, (agent) => {
    agent.getStuck();
    agent.repeat(AFTERMATH, 90 * SECOND, () => agent.endTool(agent.startTool()));
  }),
];
