import { claudeCode } from './claude-code/index.ts';
import { codex } from './codex/index.ts';
import { copilot } from './copilot/index.ts';
import { gemini } from './gemini/index.ts';
import { hermes } from './hermes/index.ts';
import type { Agent } from './kit/agent.ts';
import { native } from './native/index.ts';
import { opencode } from './opencode/index.ts';
import { pi } from './pi/index.ts';
import { qwen } from './qwen/index.ts';
import { stella } from './stella/index.ts';

/** Every format, in the order in which detection tries them. One that imitates another's records comes before it. */
export const AGENTS: readonly Agent[] = [
  native,
  hermes,
  qwen,
  claudeCode,
  codex,
  opencode,
  stella,
  gemini,
  pi,
  copilot,
];

export const FORMATS: readonly string[] = AGENTS.map((agent) => agent.name);

export const HOOKED: readonly string[] = AGENTS.filter((agent) => agent.hooks)
  .map((agent) => agent.name)
  .sort();

export function agentNamed(name: string): Agent | undefined {
  return AGENTS.find((agent) => agent.name === name);
}
