import { join } from 'node:path';
import { type Agent, type Environment, folderIn, profilesOf } from '../kit/agent.ts';
import { sessionIdOf } from '../kit/hooks.ts';
import { asObject } from '../kit/json.ts';
import { chat } from './chat.ts';
import { HOOK_EVENTS, hooks } from './hooks.ts';
import { matcher, registry } from './process.ts';
import { stream } from './stream.ts';

function settingsFile(userHome: string, env: Environment): string {
  const [home = join(userHome, '.qwen')] = folderIn(env.QWEN_HOME, userHome);
  return join(home, 'settings.json');
}

export const qwen: Agent = {
  name: 'qwen',
  channels: [registry, chat, stream, hooks],
  hooks: {
    sessionOf: sessionIdOf,
    file: settingsFile,
    events: HOOK_EVENTS,
    // Older versions take milliseconds. Newer ones take seconds, but read 1000 or more as milliseconds.
    timeout: 3000,
    offSwitch: { key: 'disableAllHooks', value: true },
    allowsComments: true,
    nextStep: 'Restart any running qwen to load the hooks.',
  },
  process: matcher,
  isTranscript: (path, session) => path.endsWith(`/${session}.jsonl`),
  titles: {
    marker: '"custom_title"',
    inRecord({ subtype, systemPayload }) {
      const { customTitle, titleSource } = asObject(systemPayload) ?? {};
      return subtype === 'custom_title' ? { text: customTitle, isChosen: titleSource !== 'auto' } : undefined;
    },
  },
  resume: ({ id }) => ({ command: ['qwen', '--resume', id] }),
  discovery: {
    homes: (userHome, env) => [
      join(userHome, '.qwen'),
      ...folderIn(env.QWEN_HOME, userHome),
      ...folderIn(env.QWEN_RUNTIME_DIR, userHome),
    ],
    otherHomes: profilesOf('qwen'),
    folders: ['projects', 'sessions'],
    hostFolders: ['sessions'],
    files:
      /^(?:sessions\/\d+(?:-[0-9a-f]{8})?\.json|projects\/[^/]+\/(?:chats\/(?:archive\/)?[0-9a-fA-F-]{32,36}|subagents\/[^/]+\/agent-[^/]+)\.jsonl)$/,
  },
  docs: {
    title: 'Qwen Code',
    checkedAgainst: 'Recordings of 0.24.4, and live',
    channels: [
      'Chat files, subagent files | None | Calls, tokens, context, tools, turns, questions, compactions, background work, monitors, wake-ups, cron jobs | Approvals, which [the process shows](status.md#approvals). Esc in a model call, which is [inferred](status.md#an-interrupt). Cache writes, which count as input. Most retries; titles, suggestions and other side calls; a wake-up or cron job that never fires',
      'Session registry | None | The process of a terminal or editor session. Its `ipcToken` is never kept, and Compose does not mount it | A headless process, which is [paired](status.md#pairing)',
      "stream-json | `run` | Turns, tools, failure, main calls, context, token totals | Compactions, cache writes, the number of other calls. Without its chat file, a fork's total includes its parent's",
      'Hooks | `setup qwen` | Approvals, interrupts, turns | Calls, tokens, tool counts',
    ],
  },
};
