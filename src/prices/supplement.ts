// Prices that @pydantic/genai-prices lacks. The library is asked first, so an entry here lapses once it has its own.
// Checked on 2026-12-29, against its version 0.1.13.
import { spellingsOf } from './names.ts';
import type { Listing, Rate, Rates } from './rates.ts';

const over272k = (base: number, price: number): Rate => ({ base, tiers: [{ start: 272_000, price }] });

/** From the model list of @earendil-works/pi-ai 1.11.0. */
const MODELS = new Map<string, Rates>([
  ['claude-opus-5-6', { input: 4, output: 20, cache_read: 0.2, cache_write: 5 }],
  [
    'gpt-6-3-astra',
    {
      input: over272k(8, 16),
      output: over272k(40, 60),
      cache_read: over272k(0.4, 0.8),
      cache_write: over272k(10, 20),
    },
  ],
]);

/** What a maker charges besides a model's standard rates. Tiers and regions multiply the price of every token. */
export interface Surcharges {
  tiers?: ReadonlyMap<string, number>;
  regions?: ReadonlyMap<string, number>;
  /** US dollars per thousand searches. */
  web_search?: number;
}

const times = (multipliers: Record<string, number>): Map<string, number> => new Map(Object.entries(multipliers));

// Fast mode and regions: https://platform.claude.com/docs/en/about-claude/pricing, as quoted in
// https://github.com/anomalyco/models.dev/pull/4123 and https://github.com/BerriAI/litellm/pull/29238.
// Searches, batches and OpenAI's tiers: what the library lists for nearly all of the maker's other models.
const CLAUDE: Surcharges = { tiers: times({ batch: 0.5 }), web_search: 10 };
const CLAUDE_SINCE_4_6: Surcharges = { ...CLAUDE, regions: times({ us: 1.1 }) };

/** The first match applies. */
const FAMILIES: [RegExp, Surcharges][] = [
  [/^claude-opus-4-[67]\b/, { ...CLAUDE_SINCE_4_6, tiers: times({ batch: 0.5, fast: 6 }) }],
  [/^claude-(?:[23]|[a-z]+-4(?:-[015])?$)/, CLAUDE],
  [/^claude-opus-/, { ...CLAUDE_SINCE_4_6, tiers: times({ batch: 0.5, fast: 2 }) }],
  [/^claude-/, CLAUDE_SINCE_4_6],
  [/^gpt-\d/, { tiers: times({ priority: 2, fast: 2, flex: 0.5, batch: 0.5 }), web_search: 10 }],
];

/** With no provider and no date. Resellers write a version's dot either way. */
function plainName(name: string): string {
  return (spellingsOf(name).at(-1) ?? name).replaceAll('.', '-');
}

export function supplementaryListing(name: string): Listing | undefined {
  const rates = MODELS.get(plainName(name));
  return rates && { ratesAt: () => rates };
}

export function surchargesOf(name: string): Surcharges {
  const plain = plainName(name);
  return FAMILIES.find(([pattern]) => pattern.test(plain))?.[1] ?? {};
}
