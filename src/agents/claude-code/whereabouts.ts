// Which file is a session's own, what it calls the session, and how to resume it.
import type { Agent, Titles } from '../kit/agent.ts';
import { asName } from '../kit/json.ts';

const TRANSCRIPT = /^(.*)\/projects\/([^/]+)\/[^/]+$/;

/** Both rows are appended again and again. `/rename` and `--name` write the first. */
export const titles: Titles = {
  marker: '-title"',
  inRecord({ type, customTitle, aiTitle, sessionId }) {
    const session = asName(sessionId);
    if (type === 'custom-title') return { session, text: customTitle, isChosen: true };
    return type === 'ai-title' ? { session, text: aiTitle } : undefined;
  },
};

/** `cwd` follows the agent's shell, but a session belongs to the folder that its transcript's folder is named after. */
function launchFolder(cwd: string, project: string | undefined): string | undefined {
  const ends = [...cwd.matchAll(/[\\/]|$/g)].map(({ index }) => index);
  return ends.map((end) => cwd.slice(0, end)).find((folder) => folder.replace(/[^a-z\d]/gi, '-') === project);
}

export const resume: Agent['resume'] = ({ id, cwd = '', transcript = '' }) => {
  const [, home, project] = TRANSCRIPT.exec(transcript) ?? [];
  const account = home === undefined || home.endsWith('/.claude') ? [] : ['env', `CLAUDE_CONFIG_DIR=${home}`];
  return { command: [...account, 'claude', '--resume', id], folder: launchFolder(cwd, project) };
};
