// What the simulated sessions are made from: agents, projects, files, commands and seeded random numbers.
import { hash64 } from '../../events/hash.ts';

/** Seeded, so that every run of the demo shows the same sessions. */
export class Random {
  private draws = 0;

  constructor(private readonly seed: string) {}

  /** A whole number, with both ends included. */
  between(least: number, most: number): number {
    const [bits] = hash64(`${this.draws++} ${this.seed}`);
    return least + ((bits >>> 0) % (most - least + 1));
  }

  oneIn(odds: number): boolean {
    return this.between(1, odds) === 1;
  }

  pick<Item>(items: readonly Item[]): Item {
    return items[this.between(0, items.length - 1)] as Item;
  }

  hex(digits: number): string {
    return Array.from({ length: digits }, () => this.between(0, 15).toString(16)).join('');
  }
}

export interface Profile {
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

export const PROFILES = {
  opus: { agent: 'claude-code', model: 'claude-opus-4-5', window: 200_000, tools: CLAUDE_TOOLS },
  sonnet: { agent: 'claude-code', model: 'claude-sonnet-4-6', window: 200_000, tools: CLAUDE_TOOLS },
  codex: { agent: 'codex', model: 'gpt-5.5', window: 258_400, tools: CODEX_TOOLS },
  gemini: { agent: 'gemini', model: 'gemini-3.1-pro-preview', window: 1_048_576, tools: GEMINI_TOOLS },
  stella: { agent: 'stella', model: 'claude-sonnet-4-5', window: 200_000, tools: PLAIN_TOOLS },
  /** No price list has this model. */
  local: { agent: 'opencode', model: 'in-house-coder-32b', window: 131_072, tools: PLAIN_TOOLS },
} satisfies Record<string, Profile>;

export const PROJECTS = ['storefront', 'payments-api', 'mobile-app', 'data-pipeline', 'docs-site'];

/** The users of each team. */
export const TEAMS = { product: ['dev-1', 'dev-2'], platform: ['dev-3', 'ci'] };

export interface Task {
  title: string;
  branch: string;
}

/** They go round the projects in the same order. */
export const TASKS: Task[] = [
  { title: 'Fix rounding in cart totals', branch: 'fix/cart-rounding' },
  { title: 'Retry failed refunds', branch: 'feat/refund-retries' },
  { title: 'Offline mode for the order list', branch: 'feat/offline-orders' },
  { title: "Backfill last year's invoices", branch: 'chore/invoice-backfill' },
  { title: 'Rewrite the quick start', branch: 'docs/quick-start' },
  { title: 'Rank search by stock', branch: 'feat/search-stock' },
  { title: 'Rotate webhook secrets', branch: 'feat/webhook-secrets' },
  { title: 'Fix the crash on sign-out', branch: 'fix/sign-out-crash' },
  { title: 'Drop duplicate click events', branch: 'fix/duplicate-clicks' },
  { title: 'Repair broken links', branch: 'fix/broken-links' },
  { title: 'Speed up the checkout tests', branch: 'test/faster-checkout' },
  { title: 'Add idempotency keys', branch: 'feat/idempotency-keys' },
  { title: 'Upgrade the push library', branch: 'chore/push-upgrade' },
  { title: 'Partition the orders table', branch: 'feat/partition-orders' },
  { title: 'Generate the API reference', branch: 'docs/api-reference' },
  { title: 'Add gift cards', branch: 'feat/gift-cards' },
  { title: 'Reconcile daily payouts', branch: 'feat/payout-report' },
  { title: 'Translate the settings screen', branch: 'feat/settings-i18n' },
  { title: 'Alert on late imports', branch: 'feat/late-imports' },
  { title: 'Write the migration guide', branch: 'docs/migration-guide' },
];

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
  line(percent: number, random: Random): string;
}

export const BUILD: Job = {
  command: 'npm run build',
  line: (percent, random) =>
    `[${percent}%] transforming (${percent * 23 + random.between(0, 22)}) ${random.pick(FILES)}`,
};

export const MIGRATION: Job = {
  command: 'make backfill-invoices',
  line: (percent, random) => `[${percent}%] ${percent * 4100 + random.between(0, 4000)} rows copied`,
};

const SUITES = ['cart', 'checkout', 'refunds', 'search', 'sessions', 'invoices'];

export const JOBS: Job[] = [
  BUILD,
  {
    command: 'npm test',
    line: (_, random) =>
      `✓ test/${random.pick(SUITES)}.test.ts (${random.between(3, 40)} tests) ${random.between(20, 900)}ms`,
  },
  {
    command: 'pytest -x tests/integration',
    line: (percent, random) => `test_${random.pick(SUITES)}.py ${'.'.repeat(random.between(3, 14))} [${percent}%]`,
  },
  {
    command: 'cargo clippy --workspace',
    line: (_, random) => `Checking acme-${random.pick(SUITES)} v0.${random.between(1, 9)}.0`,
  },
  {
    command: 'npx playwright test',
    line: (percent, random) => `[${Math.max(1, percent)}/100] chromium › ${random.pick(SUITES)}.spec.ts`,
  },
];
