import { HOME, PROJECT, write } from '../machine.ts';
import { anthropicApi } from './anthropic-api.ts';
import type { Driver } from './driver.ts';

const MODEL = 'shop-large';

export const qwen: Driver = {
  ...anthropicApi({
    shell: { name: 'run_shell_command', input: (command) => ({ command, is_background: false, timeout: 600_000 }) },
    write: { name: 'write_file', input: `{"file_path":"${PROJECT}/big.txt","content":"` },
  }),
  npm: { name: '@qwen-code/qwen-code', version: '0.24.4' },
  configure({ url }) {
    write(`${HOME}/.qwen/settings.json`, {
      general: { enableAutoUpdate: false },
      privacy: { usageStatisticsEnabled: false },
      security: { auth: { selectedType: 'anthropic' } },
      // The mock would take the memory extractor's call for the turn's.
      memory: { enableManagedAutoMemory: false },
      model: { name: MODEL, generationConfig: { contextWindowSize: 200_000 } },
    });
    return { ANTHROPIC_API_KEY: 'dummy', ANTHROPIC_BASE_URL: url, ANTHROPIC_MODEL: MODEL };
  },
  headless: (prompt) => ['qwen', '--yolo', '-p', prompt],
  tui: {
    command: () => 'qwen --approval-mode default',
    ready: /Type your message/,
    asks: /allow once/i,
    approveKey: 'Enter',
  },
};
