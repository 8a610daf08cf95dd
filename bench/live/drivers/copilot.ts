import { HOME, PROJECT, write } from '../machine.ts';
import { anthropicApi } from './anthropic-api.ts';
import type { Driver } from './driver.ts';

export const copilot: Driver = {
  ...anthropicApi({
    shell: { name: 'bash', input: (command) => ({ command, description: 'Run the job.', initial_wait: 600 }) },
    write: { name: 'create', input: `{"path":"${PROJECT}/big.txt","file_text":"` },
  }),
  npm: { name: '@github/copilot', version: '1.0.102' },
  configure({ url }) {
    write(`${HOME}/.copilot/config.json`, { trustedFolders: [PROJECT] });
    return {
      COPILOT_OFFLINE: 'true',
      COPILOT_AUTO_UPDATE: 'false',
      COPILOT_PROVIDER_TYPE: 'anthropic',
      COPILOT_PROVIDER_BASE_URL: url,
      COPILOT_PROVIDER_API_KEY: 'dummy-key-for-the-mock-server',
      COPILOT_MODEL: 'claude-sonnet-4.5',
    };
  },
  headless: (prompt) => ['copilot', '--allow-all-tools', '-p', prompt],
  tui: { command: () => 'copilot', ready: /\/ commands/, asks: /Do you want to/, approveKey: 'Enter' },
};
