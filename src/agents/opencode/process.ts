// OpenCode's processes. Nothing in its database names one.
import type { ProcessMatcher } from '../kit/agent.ts';
import { argumentsOf } from '../kit/command.ts';

const OPENCODE = /(?:^|\/)\.?opencode(?:\.exe)?$/;
const SERVERS = /^(?:serve|web|acp)$/;
/** These run no session. `attach` shows one that a server runs, and its death is not the session's. */
const OTHERS =
  /^(?:attach|--attach(?:=.*)?|agent|auth|completion|db|debug|export|import|mcp|models|plugin|providers|session|stats|uninstall|upgrade|x)$/;

export const matcher: ProcessMatcher = {
  roleOf(command) {
    const words = argumentsOf(command, OPENCODE);
    if (!words) return undefined;
    const verb = words.find((word) => !word.startsWith('-')) ?? '';
    if (OTHERS.test(verb) || words.some((word) => word.startsWith('--') && OTHERS.test(word))) return undefined;
    if (SERVERS.test(verb)) return 'server';
    return verb === 'run' ? 'headless' : 'interactive';
  },
};
