import { dirname, join } from 'node:path';
import { type Agent, type Environment, profilesOf } from '../kit/agent.ts';
import { frames } from './frames.ts';
import { journal } from './journal.ts';
import { registry } from './registry.ts';
import { serverLog } from './server-log.ts';
import { stream } from './stream.ts';

/** The default stays in the list: other sessions on the host may run without the variables. */
function homes(userHome: string, env: Environment): string[] {
  const configured = env.STELLA_DATA_DIR || env.STELLA_HOME;
  return [...new Set([...(configured ? [configured] : []), join(userHome, '.stella')])];
}

export const stella: Agent = {
  name: 'stella',
  channels: [registry, journal, frames, serverLog, stream],
  isTranscript: (path, session) => /\/([^/]+)\/(?:journal\.jsonl|stdout\.log)$/.exec(path)?.[1] === session,
  titles: {
    fileOf: (transcript) => `${dirname(transcript)}.json`,
    document: /\.json$/,
    marker: '"title"',
    inRecord: ({ title }) => ({ text: title }),
  },
  resume: ({ id }) => ({ command: ['stella', 'resume', id] }),
  discovery: {
    homes,
    otherHomes: profilesOf('stella'),
    folders: ['sessions'],
    files: /^sessions\/(?:ses-[^/]+\.json|[^/]+\/(?:journal\.jsonl|stdout\.log))$/,
  },
  docs: {
    title: 'Stella',
    checkedAgainst:
      'Recorded streams in the older dialect. The rest is built from the published source, as of commit 0052891',
    channels: [
      'stream-json, in both dialects | `run` | Calls, tokens, tools, stages, parks, pull requests |',
      'Session journal and registry | None | The same, and the process | Streamed text, so it is quieter',
      'Server log | `--source stella=FILE` | Tallies of each settled turn | Anything inside a turn, so it never stalls',
      'Server frames | Its host posts them: see below | As the stream |',
    ],
  },
};
