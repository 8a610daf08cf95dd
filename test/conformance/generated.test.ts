import { test } from 'vitest';
import { expectGeneratedEnding } from '../support/generated.ts';
import { RECORDED } from '../support/scenarios.ts';

test('the README of the recordings says what each agent is checked for', () => {
  const rows = RECORDED.flatMap(({ agent, scenarios, channels }) =>
    Object.entries(channels).map(([channel, { shows }]) => {
      const having = scenarios.filter((scenario) => scenario.channels.some(({ name }) => name === channel));
      const checkpoints = shows.includes('status') ? having.flatMap(({ truth }) => truth.checkpoints).length : 0;
      const checks = ['no bad lines', ...shows, ...(shows.includes('tokens') ? ['restart'] : []), 'canary'];
      return `| ${agent} | ${channel} | ${having.length} | ${checkpoints} | ${checks.join(', ')} |`;
    }),
  );
  const table = ['| Agent | Channel | Scenarios | Checkpoints | Checks |', '| --- | --- | --- | --- | --- |', ...rows];
  const lists = RECORDED.map(
    ({ agent, scenarios }) => `- **${agent}**: ${scenarios.map(({ name }) => name).join(', ')}`,
  );
  expectGeneratedEnding('test/fixtures/recordings/README.md', [...table, '', ...lists].join('\n'));
});
