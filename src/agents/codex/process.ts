// Codex's processes. By default a terminal only shows a session, and one background server does the work of them all.
import type { ProcessMatcher } from '../kit/agent.ts';
import { argumentsOf } from '../kit/command.ts';

const CODEX = /(?:^|\/)codex(?:\.js|-(?:x86_64|aarch64)-[\w-]+)?$/;
const CODE_MODE_HOST = /(?:^|\/)codex-code-mode-host$/;
const SPINNER = /[\u2801-\u28ff]/;

export const matcher: ProcessMatcher = {
  roleOf(command) {
    if (CODE_MODE_HOST.test(command[0] ?? '')) return 'helper';
    const words = argumentsOf(command, CODEX);
    if (!words) return undefined;
    if (words.includes('app-server') || words.includes('mcp-server')) return 'server';
    return words.includes('exec') || words[0] === 'e' || words[0] === 'review' ? 'headless' : 'interactive';
  },
  prompts: {
    stateOf(title) {
      // The rest of the title is the thread's name, which may hold any words.
      if (SPINNER.test(title)) return 'working';
      return /^\W*Action Required\b/.test(title) ? 'asking' : undefined;
    },
    sessionVariable: 'CODEX_THREAD_ID',
  },
};
