import { HOME, PROJECT, write } from '../machine.ts';
import { anthropicApi } from './anthropic-api.ts';
import type { Driver } from './driver.ts';

const OFF = ['AUTOUPDATE', 'MODELS_FETCH', 'DEFAULT_PLUGINS', 'LSP_DOWNLOAD'];

export const opencode: Driver = {
  ...anthropicApi({
    shell: { name: 'bash', input: (command) => ({ command, description: 'Runs the job', timeout: 600_000 }) },
    write: { name: 'write', input: `{"filePath":"${PROJECT}/big.txt","content":"` },
  }),
  npm: { name: 'opencode-ai', version: '1.19.5' },
  configure({ url }) {
    const models = { large: { limit: { context: 200_000, output: 16_000 } } };
    write(`${HOME}/.config/opencode/opencode.json`, {
      share: 'disabled',
      enabled_providers: ['mock'],
      model: 'mock/large',
      permission: { bash: 'ask' },
      provider: { mock: { npm: '@ai-sdk/anthropic', options: { baseURL: `${url}/v1`, apiKey: 'dummy' }, models } },
    });
    return {
      ...Object.fromEntries(OFF.map((name) => [`OPENCODE_DISABLE_${name}`, '1'])),
      PWD: PROJECT,
      npm_config_offline: 'true',
      npm_config_registry: `${url}/npm`,
    };
  },
  headless: (prompt) => ['opencode', 'run', prompt],
  tui: { command: () => 'opencode', ready: /Ask anything/, asks: /Permission required/, approveKey: 'Enter' },
};
