import { dirname, join } from 'node:path';
import { type Agent, profilesOf } from '../kit/agent.ts';
import { events } from './events.ts';
import { lock, matcher } from './process.ts';
import { stream } from './stream.ts';

export const copilot: Agent = {
  name: 'copilot',
  // The file's records would pass for the output's, so it is asked first.
  channels: [lock, events, stream],
  process: matcher,
  isTranscript: (path, session) => path.endsWith(`/${session}/events.jsonl`),
  titles: {
    fileOf: (transcript) => `${dirname(transcript)}/workspace.yaml`,
    document: /\.yaml$/,
    marker: 'name:',
    inRecord: ({ name, summary }) => ({ text: name ?? summary }),
  },
  resume: ({ id }) => ({ command: ['copilot', `--resume=${id}`] }),
  discovery: {
    homes: (userHome, env) => [join(userHome, '.copilot'), ...(env.COPILOT_HOME ? [env.COPILOT_HOME] : [])],
    otherHomes: profilesOf('copilot'),
    folders: ['session-state'],
    files: /^session-state\/[^/]+\/(?:events\.jsonl|inuse\.\d+\.lock)$/,
  },
  docs: {
    title: 'Copilot CLI',
    checkedAgainst:
      'Recordings of 1.0.102 and 1.0.40; 1.0.102 live. Credits, quota and plan approvals only from its schema',
    channels: [
      'Session events | None | Calls, tokens, AI credits as cost, quota, context, tools, turns, approvals, questions, subagents, compactions, background shells, schedules | Retries and their waits. Older versions give tokens only at shutdown, with no roles or context',
      'Lock files | None | The process |',
      '`--output-format json` | `run` | Turns, calls, tools and their output, retries, failure | Tokens, cost, context, compactions',
    ],
  },
};
