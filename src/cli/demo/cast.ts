// Who works in the simulated fleet, and with what.
import type { Chance } from './chance.ts';

export interface Player {
  agent: string;
  model: string;
  window: number;
  /** What this agent calls its tools. */
  tools: { shell: string; read: string; edit: string };
}

const CLAUDE_TOOLS = { shell: 'Bash', read: 'Read', edit: 'Edit' };
const PLAIN_TOOLS = { shell: 'bash', read: 'read', edit: 'edit' };
const CODEX_TOOLS = { shell: 'exec_command', read: 'exec_command', edit: 'apply_patch' };
const GEMINI_TOOLS = { shell: 'run_shell_command', read: 'read_file', edit: 'replace' };

export const PLAYERS = {
  opus: { agent: 'claude-code', model: 'claude-opus-4-5', window: 200_000, tools: CLAUDE_TOOLS },
  sonnet: { agent: 'claude-code', model: 'claude-sonnet-4-6', window: 200_000, tools: CLAUDE_TOOLS },
  codex: { agent: 'codex', model: 'gpt-5.5', window: 258_400, tools: CODEX_TOOLS },
  gemini: { agent: 'gemini', model: 'gemini-3.1-pro-preview', window: 1_048_576, tools: GEMINI_TOOLS },
  stella: { agent: 'stella', model: 'claude-sonnet-4-5', window: 200_000, tools: PLAIN_TOOLS },
  /** No price list has this model. */
  local: { agent: 'opencode', model: 'in-house-coder-32b', window: 131_072, tools: PLAIN_TOOLS },
} satisfies Record<string, Player>;

export const PROJECTS = ['storefront', 'payments-api', 'mobile-app', 'data-pipeline', 'docs-site'];

export const FILES = [
  'src/cart/totals.ts',
  'src/auth/session.ts',
  'src/orders/refund.ts',
  'src/search/ranking.ts',
  'test/checkout.test.ts',
  'db/migrations/0042_invoices.sql',
  'README.md',
];

export interface Job {
  command: string;
  /** Its output once it is `percent` done. */
  line(percent: number, chance: Chance): string;
}

export const BUILD: Job = {
  command: 'npm run build',
  line: (percent, chance) =>
    `[${percent}%] transforming (${percent * 23 + chance.between(0, 22)}) ${chance.pick(FILES)}`,
};

const SUITES = ['cart', 'checkout', 'refunds', 'search', 'sessions', 'invoices'];

export const JOBS: Job[] = [
  BUILD,
  {
    command: 'npm test',
    line: (_, chance) =>
      `✓ test/${chance.pick(SUITES)}.test.ts (${chance.between(3, 40)} tests) ${chance.between(20, 900)}ms`,
  },
  {
    command: 'pytest -x tests/integration',
    line: (percent, chance) => `test_${chance.pick(SUITES)}.py ${'.'.repeat(chance.between(3, 14))} [${percent}%]`,
  },
  {
    command: 'cargo clippy --workspace',
    line: (_, chance) => `Checking acme-${chance.pick(SUITES)} v0.${chance.between(1, 9)}.0`,
  },
  {
    command: 'npx playwright test',
    line: (percent, chance) => `[${Math.max(1, percent)}/100] chromium › ${chance.pick(SUITES)}.spec.ts`,
  },
];
