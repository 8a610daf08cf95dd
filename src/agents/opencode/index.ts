import type { Agent } from '../kit/agent.ts';
import { database } from './database.ts';
import { events } from './events.ts';
import { feed } from './feed.ts';
import { matcher } from './process.ts';
import { run } from './run.ts';

export const opencode: Agent = {
  name: 'opencode',
  channels: [events, run],
  database,
  feed,
  process: matcher,
  // Only its database is the session's own record.
  isTranscript: () => false,
  resume: ({ id }) => ({ command: ['opencode', '--session', id] }),
  docs: {
    title: 'OpenCode',
    checkedAgainst: 'Recordings of 1.19.5, and live',
    channels: [
      'Its [database](#opencodes-database) | None | Calls, tokens, cost, context, tools, turns, questions, subagents, compactions, inferred approvals, the [paired](status.md#pairing) process | Retries, so a long wait for one reads as silence. Title calls, the window size, the usage of a call that is aborted',
      "The server's SSE stream, live or saved | `--source opencode=URL` | Calls, tokens, context, tools, turns, permissions, questions, retries, subagents | Title calls, the window size, the usage of a call that is aborted; sessions that begin and end while it is not connected",
      '`run --format json` | `run` | Calls, tokens, context, finished tools, compactions, failure | The model, open tools, permissions, retries, subagents, hangs',
    ],
  },
};
