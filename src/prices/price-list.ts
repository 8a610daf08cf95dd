// The only file that knows @pydantic/genai-prices.
import { createRequire } from 'node:module';
import type * as GenaiPrices from '@pydantic/genai-prices';
import { isBedrockName, versionOf, withoutProvider } from './names.ts';
import { type Listing, type Rate, type Rates, withOwnRates } from './rates.ts';

/** Rates, and when they hold: from a date on, or between two times of each day. Times are in milliseconds. */
interface Period {
  rates: Rates;
  since: number;
  daily?: { from: number; to: number };
}

const REFRESH_TIMEOUT_MS = 30_000;
const DAY_MS = 86_400_000;
const HOSTED_QWEN = /^qwen[\d.]*-(?:coder-|vl-)?(?:max|plus|flash|turbo)\b/;

let edition = 0;
let loaded: typeof GenaiPrices | undefined;

/** Changes whenever an earlier answer of `findListing` may no longer hold. */
export function priceListEdition(): number {
  return edition;
}

/** Loading takes some 70 ms, which a run that meets no model need not spend. */
function library(): typeof GenaiPrices {
  loaded ??= createRequire(import.meta.url)('@pydantic/genai-prices') as typeof GenaiPrices;
  return loaded;
}

/** For a caller that would otherwise be waiting. */
export function loadPriceList(): void {
  library();
}

/** Lets go of the bundled list, which takes 3 MB and is needed again only for a new model. A downloaded one stays. */
export function unloadPriceList(): void {
  if (edition > 0) return;
  const require = createRequire(import.meta.url);
  delete require.cache[require.resolve('@pydantic/genai-prices')];
  loaded = undefined;
}

/** Slow, so callers cache the result. `name` is in lower case. */
export function findListing(name: string): Listing | undefined {
  for (const [model, providerId] of candidatesOf(name)) {
    const found = lookUp(model, providerId);
    if (found && isSameModel(model, found.model)) return listingOf(found.model);
  }
  return undefined;
}

/** The library's own choice among dated prices searches the whole list, which is too slow to do for each call. */
function listingOf({ prices, price_variants = [], context_window }: GenaiPrices.ModelInfo): Listing {
  const periods = (Array.isArray(prices) ? prices : [{ prices }]).map(periodOf);
  const tiers = price_variants.map((variant) => ({
    ...periodOf(variant),
    name: variant.when.service_tier ?? variant.when.processing,
  }));
  const ratesAt = (time: number | undefined): Rates =>
    (periods.findLast((period) => holds(period, time)) ?? periods[0])?.rates ?? {};
  return {
    window: context_window ?? undefined,
    ratesAt,
    tierAt(name, time) {
      const named = tiers.filter((tier) => tier.name === name);
      // A tier's first date is when the library checked it, not when it began, so it stands for earlier days too.
      const tier = named.find((each) => holds(each, time)) ?? named.at(-1);
      if (!tier) return undefined;
      const standard = ratesAt(time === undefined ? time : Math.max(time, tier.since));
      return { rates: withOwnRates(standard, tier.rates), standard: withOwnRates(standard, {}) };
    },
  };
}

function periodOf({ prices, constraint }: GenaiPrices.ConditionalPrice): Period {
  const timeOfDay = (text: string): number => Date.parse(`1970-01-02T${text}`) % DAY_MS;
  const searches = prices.web_searches_kcount;
  return {
    rates: {
      input: rateOf(prices.input_mtok),
      output: rateOf(prices.output_mtok),
      cache_read: rateOf(prices.cache_read_mtok),
      cache_write: rateOf(prices.cache_write_mtok),
      web_search: typeof searches === 'number' ? searches : undefined,
    },
    since: constraint?.type === 'start_date' ? Date.parse(constraint.start_date) : 0,
    daily:
      constraint?.type === 'time_of_date'
        ? { from: timeOfDay(constraint.start_time), to: timeOfDay(constraint.end_time) }
        : undefined,
  };
}

/** A downloaded list may hold anything, and the library has checked only the period that `lookUp` asked for. */
function rateOf(price: Rate | undefined): Rate | undefined {
  return typeof price === 'number' || Array.isArray(price?.tiers) ? price : undefined;
}

/** Every period holds for an unknown time. The last one listed then wins: the newest, or that of the peak hours. */
function holds({ since, daily }: Period, time: number | undefined): boolean {
  if (time === undefined) return true;
  if (!daily) return time >= since;
  const { from, to } = daily;
  const now = time % DAY_MS;
  return to < from ? now >= from || now < to : now >= from && now < to;
}

/** Who may be selling the model: the provider in its prefix, OpenRouter with its vendor/model names, or its maker. */
function candidatesOf(name: string): [model: string, providerId?: string][] {
  const slash = name.indexOf('/');
  const candidates: [string, string?][] = [];
  if (slash > 0) candidates.push([name.slice(slash + 1), name.slice(0, slash)], [name, 'openrouter']);
  if (isBedrockName(name)) candidates.push([name, 'aws']);
  const bare = withoutProvider(name);
  candidates.push([name], [bare]);
  // The list lacks Alibaba, and has Qwen's hosted models only as OpenRouter resells them. The open ones may run for free.
  if (HOSTED_QWEN.test(bare)) candidates.push([`qwen/${bare}`, 'openrouter']);
  return candidates;
}

function lookUp(model: string, providerId: string | undefined): GenaiPrices.PriceCalculationResult {
  try {
    // Only the entry is wanted, so any time will do but the default, which is the clock's.
    return library().calcPrice({}, model, { providerId, timestamp: new Date(0) });
  } catch {
    // The library checks an entry only when it is used. A faulty one leaves its model unpriced.
    return null;
  }
}

/** The list matches by prefix, which would take claude-opus-4-10 for claude-opus-4-1, or a free variant for a paid one. */
function isSameModel(name: string, listed: GenaiPrices.ModelInfo): boolean {
  if (namesExactly(listed.match, name)) return true;
  return versionOf(name) === versionOf(listed.id) && name.endsWith(':free') === listed.id.endsWith(':free');
}

function namesExactly(match: GenaiPrices.MatchLogic, name: string): boolean {
  if ('or' in match) return match.or.some((alternative) => namesExactly(alternative, name));
  if ('equals' in match) return match.equals.toLowerCase() === name;
  return 'starts_with' in match && match.starts_with.toLowerCase() === name;
}

/** Replaces the bundled list with the latest published one. On failure it rejects, and the list stays as it was. */
export async function refreshPrices(download: typeof fetch = fetch): Promise<void> {
  const { REMOTE_DATA_JSON_URL } = library();
  const response = await download(REMOTE_DATA_JSON_URL, { signal: AbortSignal.timeout(REFRESH_TIMEOUT_MS) });
  if (!response.ok) throw new Error(`${REMOTE_DATA_JSON_URL} answered with status ${response.status}`);
  const providers: unknown = await response.json();
  if (!Array.isArray(providers) || providers.length === 0) throw new Error(`${REMOTE_DATA_JSON_URL} lists no prices`);
  library().updatePrices(({ setProviderData }) => setProviderData(providers));
  edition++;
}
