import { HOME, USER_ENV, write } from '../machine.ts';
import { anthropicApi } from './anthropic-api.ts';
import type { Driver } from './driver.ts';

const MODEL = 'shop-large';

/** pi asks for no approval by itself, so an extension asks before each command, where there is a person to ask. */
const GATE = `export default (pi) => pi.on('tool_call', async (_event, ctx) => {
  if (ctx.hasUI && !(await ctx.ui.confirm('Run this command?', ''))) return { block: true };
});
`;

export const pi: Driver = {
  ...anthropicApi({
    shell: { name: 'bash', input: (command) => ({ command }) },
    write: { name: 'write', input: '{"path":"big.txt","content":"' },
  }),
  npm: { name: '@earendil-works/pi-coding-agent', version: '1.11.0' },
  configure({ url }) {
    const mock = { api: 'anthropic-messages', baseUrl: url, apiKey: 'dummy', models: [{ id: MODEL }] };
    write(`${HOME}/.pi/agent/models.json`, { providers: { mock } });
    write(`${HOME}/.pi/agent/settings.json`, { defaultProvider: 'mock', defaultModel: MODEL });
    write(`${HOME}/.pi/agent/extensions/gate.js`, GATE);
    // It needs Node 22.19. A Node in the prefix's `node/` goes before the one that runs the benchmark.
    return { PI_OFFLINE: '1', PATH: `/mnt/cli/node/bin:${USER_ENV.PATH}` };
  },
  headless: (prompt) => ['pi', '--mode', 'json', prompt],
  tui: { command: () => 'pi', ready: new RegExp(MODEL), asks: /Run this command\?/, approveKey: 'Enter' },
};
