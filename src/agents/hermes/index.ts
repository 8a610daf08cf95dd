import type { Agent } from '../kit/agent.ts';
import { asName, asObject } from '../kit/json.ts';
import { frames } from './frames.ts';
import { webhooks } from './webhooks.ts';

export const hermes: Agent = {
  name: 'hermes',
  channels: [frames, webhooks],
  webhook: { channel: webhooks, signatureHeader: 'X-Hermes-Signature-256', signaturePrefix: 'sha256=' },
  titles: {
    marker: '"title"',
    inRecord({ params }) {
      const { type, session_id, payload } = asObject(params) ?? {};
      const facts = asObject(payload) ?? {};
      const session = asName(facts.stored_session_id ?? facts.session_id ?? session_id);
      return session && (type === 'session.info' || type === 'session.title')
        ? { session, text: facts.title }
        : undefined;
    },
  },
  resume: ({ id }) => ({ command: ['hermes', '--resume', id] }),
  docs: {
    title: 'Hermes',
    checkedAgainst: '**Built from its published source at commit 95a0f87, with no recording**',
    channels: [
      'Gateway frames, in both dialects | `--source hermes=FILE`, `run` or a post | Calls, tokens, live context, compactions, turns, tools, questions | Event times, retries, tool failures. With no cache totals, cache writes count as reads',
      "Webhooks | `hooks.outbound`, `webhook_secret_file` | Each call's tokens and duration, context, turns, tools, retries, approvals | Hangs, compaction counts",
    ],
  },
};
