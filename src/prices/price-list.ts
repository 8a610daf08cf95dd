// The only file that knows @pydantic/genai-prices.
import { createRequire } from 'node:module';
import type * as GenaiPrices from '@pydantic/genai-prices';
import { isBedrockName, versionOf, withoutProvider } from './names.ts';

/** US dollars per million tokens. A tier applies to the whole of a call whose prompt is longer than its start. */
export type Rate = number | { base: number; tiers: readonly { start: number; price: number }[] };

export interface Listing {
  window?: number;
  input?: Rate;
  output?: Rate;
  cache_read?: Rate;
  cache_write?: Rate;
}

const REFRESH_TIMEOUT_MS = 30_000;

/** Picks among prices that have a start date, so that a log costs the same whenever it is read. */
let pricesAsOf = '2026-12-25';
/** Some providers discount their quiet hours. This is an hour at which all of them charge the full price. */
const FULL_PRICE_TIME = 'T03:00:00Z';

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

/** Slow, so callers cache the result. `name` is in lower case. */
export function findListing(name: string): Listing | undefined {
  for (const [model, providerId] of candidatesOf(name)) {
    const found = lookUp(model, providerId);
    if (!found || !isSameModel(model, found.model)) continue;
    const prices = found.model_price;
    return {
      window: found.model.context_window ?? undefined,
      input: prices.input_mtok,
      output: prices.output_mtok,
      cache_read: prices.cache_read_mtok,
      cache_write: prices.cache_write_mtok,
    };
  }
  return undefined;
}

/** Who may be selling the model: the provider in its prefix, OpenRouter with its vendor/model names, or its maker. */
function candidatesOf(name: string): [model: string, providerId?: string][] {
  const slash = name.indexOf('/');
  const candidates: [string, string?][] = [];
  if (slash > 0) candidates.push([name.slice(slash + 1), name.slice(0, slash)], [name, 'openrouter']);
  if (isBedrockName(name)) candidates.push([name, 'aws']);
  return [...candidates, [name], [withoutProvider(name)]];
}

function lookUp(model: string, providerId: string | undefined): GenaiPrices.PriceCalculationResult {
  try {
    return library().calcPrice({}, model, { providerId, timestamp: new Date(pricesAsOf + FULL_PRICE_TIME) });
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
  const { REMOTE_DATA_JSON_URL, updatePrices } = library();
  const response = await download(REMOTE_DATA_JSON_URL, { signal: AbortSignal.timeout(REFRESH_TIMEOUT_MS) });
  if (!response.ok) throw new Error(`${REMOTE_DATA_JSON_URL} answered with status ${response.status}`);
  const providers: unknown = await response.json();
  if (!Array.isArray(providers) || providers.length === 0) throw new Error(`${REMOTE_DATA_JSON_URL} lists no prices`);
  updatePrices(({ setProviderData }) => setProviderData(providers));
  pricesAsOf = new Date().toISOString().slice(0, 10);
  edition++;
}
