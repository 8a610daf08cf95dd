import { join } from 'node:path';
import { type Agent, folderIn, profilesOf } from '../kit/agent.ts';
import { argumentsOf } from '../kit/command.ts';
import { session } from './session.ts';
import { COMMAND_TOOLS } from './tools.ts';

/** pi replaces its whole command line with its name, so a headless run looks like any other. */
const PI = /(?:^|\/)(?:pi|pi-rpc|pi-coding-agent\/dist\/(?:bundle\/)?cli\.js)$/;

export const pi: Agent = {
  name: 'pi',
  channels: [session],
  process: {
    roleOf: (command) => argumentsOf(command, PI) && 'interactive',
    prompts: { stateOf: () => undefined, commandTools: COMMAND_TOOLS, endsCallsTogether: true },
    // A first request is about 5 kB, and less where the provider takes it compressed.
    minRequestBytes: 3000,
  },
  exitsZeroOnFailure: true,
  isTranscript: (path, id) => path.endsWith(`_${id}.jsonl`),
  titles: {
    marker: '"session_info"',
    inRecord: ({ type, name }) => (type === 'session_info' ? { text: name ?? '' } : undefined),
  },
  // By its path, it is found wherever sessions are kept.
  resume: ({ id, transcript }) => ({ command: ['pi', '--session', transcript ?? id] }),
  discovery: {
    homes: (userHome, env) => [join(userHome, '.pi', 'agent'), ...folderIn(env.PI_CODING_AGENT_DIR, userHome)],
    movedFolders: (userHome, env) => folderIn(env.PI_CODING_AGENT_SESSION_DIR, userHome),
    folderSetting: { file: 'settings.json', key: 'sessionDir' },
    otherHomes: [...profilesOf('pi').flatMap((profile) => [profile, `${profile}/agent`]), '.pi/agent[-_.0-9]*'],
    folders: ['sessions'],
    files: /^sessions\/(?:[^/]+\/)?\d{4}-\d\d-\d\dT[\d-]+Z_[^/]+\.jsonl$/,
  },
  docs: {
    title: 'pi',
    checkedAgainst: 'Recordings of 1.11.0, and live',
    channels: [
      "Session files | None | Calls, tokens, cost, context, tools, turns, retries, compactions, the example extensions' questions and subagents, the [paired](status.md#pairing) process | An extension's approval dialog, which [the process shows](status.md#approvals). A compaction until it ends, and whether it took one call or two. A subagent until it ends. Whether a run is headless. A command that Escape stops counts as failed",
      '`--mode json` | `run` | The same, also with `--no-session`, and streamed text and tool output | A subagent until it ends',
    ],
  },
};
