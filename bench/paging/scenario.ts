import type { Random } from '../support/random.ts';
import type { Actor } from './actor.ts';
import { ClaudeActor, OlderClaudeActor, UnregisteredClaudeActor } from './claude-actor.ts';
import { CodexActor, OlderCodexActor } from './codex-actor.ts';
import { NativeActor } from './native-actor.ts';
import { SECOND } from './timeline.ts';

type Cast<Player> = readonly (new (random: Random) => Player)[];

export const NATIVE: Cast<NativeActor> = [NativeActor];
export const CLAUDE: Cast<ClaudeActor> = [ClaudeActor];
export const CODEX: Cast<CodexActor> = [CodexActor];
export const NATIVE_AND_CLAUDE: Cast<NativeActor | ClaudeActor> = [NativeActor, ClaudeActor];
export const EVERY_AGENT: Cast<Actor> = [NativeActor, ClaudeActor, CodexActor];
export const CLAUDE_AND_CODEX: Cast<ClaudeActor | CodexActor> = [ClaudeActor, CodexActor];
export const UNREGISTERED_CLAUDE: Cast<ClaudeActor> = [UnregisteredClaudeActor];
export const OLDER_CLAUDE: Cast<ClaudeActor> = [OlderClaudeActor];
/** Versions that do not mark the end of a turn. */
export const OLDER_AGENTS: Cast<ClaudeActor | CodexActor> = [OlderClaudeActor, OlderCodexActor];

export interface Scenario {
  kind: string;
  /** One for each agent that can act it out. */
  plays: ((random: Random) => Actor)[];
}

/** `script` takes over from an agent that has just been started. */
export function fromBoot<Player extends Actor>(
  kind: string,
  cast: Cast<Player>,
  script: (agent: Player) => void,
): Scenario {
  const plays = cast.map((Agent) => (random: Random) => {
    const agent = new Agent(random);
    agent.boot();
    script(agent);
    return agent;
  });
  return { kind, plays };
}

/** `script` takes over in mid-turn, after some ordinary work. */
export function midTurn<Player extends Actor>(
  kind: string,
  cast: Cast<Player>,
  script: (agent: Player) => void,
): Scenario {
  return fromBoot(kind, cast, (agent) => {
    agent.wait(SECOND, 60 * SECOND);
    agent.prompt();
    agent.work();
    script(agent);
  });
}

/** As `midTurn`, and afterwards the agent carries on and finishes. */
export function episode<Player extends Actor>(
  kind: string,
  cast: Cast<Player>,
  script: (agent: Player) => void,
): Scenario {
  return midTurn(kind, cast, (agent) => {
    script(agent);
    agent.work();
    agent.answer();
  });
}

/** A shell command that runs for as long as `during` takes. */
export function runTool(agent: Actor, during: (call: string) => void, timeout?: number): void {
  const call = agent.startTool(timeout);
  during(call);
  agent.endTool(call);
}

/** One round in which the model runs `command`, and it fails. */
export function failCommand(agent: Actor, command: string): void {
  const call = agent.startTool(undefined, command);
  agent.wait(SECOND, 10 * SECOND);
  agent.failTool(call);
}
