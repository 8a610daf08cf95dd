import type { Agent } from '../kit/agent.ts';
import { events } from './events.ts';
import { feed } from './feed.ts';
import { run } from './run.ts';

export const opencode: Agent = { name: 'opencode', channels: [events, run], feed };
