import { join } from 'node:path';
import { type Agent, type Environment, profilesOf } from '../kit/agent.ts';
import { sessionIdOf } from '../kit/hooks.ts';
import { taskOutput } from './background.ts';
import { callRecord } from './call-record.ts';
import { HOOK_EVENTS, hooks } from './hooks.ts';
import { otlp } from './otlp.ts';
import { registry } from './registry.ts';
import { stream } from './stream.ts';
import { transcript } from './transcript.ts';
import { LONG_CONTEXT } from './usage.ts';
import { resume, titles } from './whereabouts.ts';

/** The defaults stay in the list: other sessions on the host may run without the variable. */
function homes(userHome: string, env: Environment): string[] {
  const configured = (env.CLAUDE_CONFIG_DIR ?? '')
    .split(',')
    .map((folder) => folder.trim())
    .filter((folder) => folder !== '')
    .map((folder) => (/^~(?:$|[/\\])/.test(folder) ? join(userHome, folder.slice(1)) : folder));
  const configHome = env.XDG_CONFIG_HOME || join(userHome, '.config');
  const defaults = [join(userHome, '.claude'), join(userHome, '.config', 'claude'), join(configHome, 'claude')];
  return [...new Set([...configured, ...defaults])];
}

/** Where Claude Desktop keeps its data: on Linux, on macOS, on Windows, and as a Windows Store app. */
const APP_DATA = [
  '.config',
  'Library/Application Support',
  'AppData/Roaming',
  'AppData/Local/Packages/*Claude_*/LocalCache/Roaming',
];

export const claudeCode: Agent = {
  name: 'claude-code',
  // The call record's rows would pass for a transcript's, so it is asked first.
  channels: [registry, callRecord, transcript, stream, hooks, otlp],
  hooks: {
    sessionOf: sessionIdOf,
    file: (userHome, env) => join(homes(userHome, env)[0] as string, 'settings.json'),
    events: HOOK_EVENTS,
    timeout: 3,
    statusLine: { key: 'statusLine', hints: '? for shortcuts · esc to interrupt' },
    offSwitch: { key: 'disableAllHooks', value: true },
    nextStep: 'Sessions that start from now on use the hooks.',
  },
  toolOutput: taskOutput,
  isTranscript: (path, session) => path.endsWith(`/${session}.jsonl`),
  titles,
  resume,
  discovery: {
    homes,
    otherHomes: [...profilesOf('claude'), 'Library/Developer/Xcode/CodingAssistant/ClaudeAgentConfig'],
    // Cowork's tasks. Their registries are left out, since a pid in its virtual machine means nothing on the host.
    taskHomes: {
      apps: APP_DATA.map((folder) => `${folder}/Claude{,-3p}/local-agent-mode-sessions`),
      homes: ['*/*/local_*/.claude', '*/*/agent/local_*/.claude'],
      folders: ['projects'],
    },
    folders: ['projects', 'sessions'],
    // Beside each registry entry lies a `.key` file, which is a secret.
    files:
      /^(?:sessions\/\d+\.json|projects\/[^/]+\/(?:[^/]+\.jsonl|[^/]+\/subagents\/(?:[^/]+\/)*(?:agent-[^/]+\.jsonl|calls\.jsonl\.record)))$/,
  },
  models: {
    longContext: LONG_CONTEXT,
    windows: {
      'claude-haiku-4-5': 200_000,
      'claude-haiku-5-5': 1_000_000,
      'claude-opus-5-6': 1_000_000,
      'claude-sonnet-4-5': 200_000,
      'claude-sonnet-4-6': 200_000,
    },
  },
  docs: {
    title: 'Claude Code',
    checkedAgainst: 'Recordings of 2.1.119 and 2.1.358; 2.1.358 live',
    channels: [
      'Transcripts, subagent files | None | Calls, tokens, context, tools, turns, compactions, parks, questions, plan approvals, pull requests | Calls that never reach disk, such as titles; permission prompts, which are inferred',
      'Session registry | None | The process, permission prompts |',
      "stream-json | `run` | Turns, tools, calls, tokens, its own cost | A subagent's output tokens and last call; the compaction call",
      'Hooks, status line | `setup claude-code` | Permission prompts, parks, window size, quota | Calls, tokens; Esc',
      'OTLP logs | Four variables | Every completed call, context | Status, project, tools, compactions',
    ],
  },
};
