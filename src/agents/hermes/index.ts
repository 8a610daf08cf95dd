import type { Agent } from '../kit/agent.ts';
import { frames } from './frames.ts';
import { webhooks } from './webhooks.ts';

export const hermes: Agent = {
  name: 'hermes',
  channels: [frames, webhooks],
  webhook: { channel: webhooks, signatureHeader: 'X-Hermes-Signature-256', signaturePrefix: 'sha256=' },
};
