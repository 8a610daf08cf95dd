// Gemini CLI's processes. It has no registry or lock, and holds no file open.
import type { ProcessMatcher } from '../kit/agent.ts';
import { argumentsOf } from '../kit/command.ts';

const GEMINI = /(?:^|\/)(?:gemini(?:\.js)?|gemini-cli\/dist\/index\.js)$/;
const PROMPT = /^(?:-p|--prompt)(?:=|$)/;
const YOLO = /(?:^| )(?:-y|--yolo|--approval-mode[ =]yolo)(?: |$)/;
/** With `--sandbox`, the agent and its commands run in a container, and this client stands for it on the host. */
const SANDBOX_CLIENT = /^\S*\b(?:docker|podman) run .* --env SANDBOX=/;

export const matcher: ProcessMatcher = {
  roleOf(command) {
    const line = command.join(' ');
    const words = SANDBOX_CLIENT.test(line) ? line.split(' ') : argumentsOf(command, GEMINI);
    return words && (words.some((word) => PROMPT.test(word)) ? 'headless' : 'interactive');
  },
  prompts: {
    stateOf(title) {
      if (title.startsWith('✋')) return 'asking';
      if (title.startsWith('◇')) return 'idle';
      return /^[✦⏲]/.test(title) ? 'working' : undefined;
    },
    flagsQuietCommands: true,
    commandTools: ['run_shell_command'],
    runsWithoutSign: (command) => [YOLO, SANDBOX_CLIENT].some((form) => form.test(command.join(' '))),
    writesCallsLate: true,
  },
};
