import { AGENTS } from '../agents/index.ts';
import type { Config } from '../config/schema.ts';
import type { Usage } from '../events/event.ts';
import type { ModelTable } from '../fold/state.ts';
import { apiName, longContextOf, spellingsOf } from './names.ts';
import { findListing, priceListEdition, type Rate } from './price-list.ts';

type Override = Config['models'][string];
type Rates = Record<'input' | 'output' | 'cache_read' | 'cache_write', Rate | undefined>;

interface Model {
  configuredWindow: number | undefined;
  knownWindow: number | undefined;
  rates: Rates;
}

/** Model names come from logs, so their number has no bound. */
const MAX_CACHED_MODELS = 1000;
const HOUR_CACHE_WRITE_TIMES_INPUT = 2;
const OBSERVED_WINDOWS = new Map(AGENTS.flatMap((agent) => Object.entries(agent.models?.windows ?? {})));

export function createModelTable(overrides: Config['models']): ModelTable {
  const configured = new Map(Object.entries(overrides).map(([name, override]) => [name.toLowerCase(), override]));
  const cache = new Map<string, Model>();
  let edition = priceListEdition();

  function modelNamed(name: string): Model {
    if (edition !== priceListEdition() || cache.size > MAX_CACHED_MODELS) {
      edition = priceListEdition();
      cache.clear();
    }
    let model = cache.get(name);
    if (!model) {
      model = resolveModel(name, configured);
      cache.set(name, model);
    }
    return model;
  }

  return {
    configuredWindow: (model) => modelNamed(model).configuredWindow,
    knownWindow: (model) => modelNamed(model).knownWindow,
    cost: (model, usage, promptTokens) => costOf(modelNamed(model).rates, usage, promptTokens),
  };
}

function resolveModel(model: string, configured: ReadonlyMap<string, Override>): Model {
  const name = apiName(model);
  const spellings = spellingsOf(name);
  const longContext = longContextOf(model);
  // A name with such a suffix shares the prices of the name without it, but not its window.
  const ownNames = spellings.map((spelling) => spelling + (longContext?.suffix ?? ''));
  const set = (field: keyof Override, names = [...ownNames, ...spellings]): number | undefined =>
    firstOf(names, (candidate) => configured.get(candidate)?.[field]);

  const listing = findListing(name);
  const input = set('input') ?? listing?.input;
  // A listed model with no cache price has no cache discount. For an unlisted one that would be a guess.
  const undiscounted = listing?.input === undefined ? undefined : input;
  const observedWindow = firstOf(spellings, (spelling) => OBSERVED_WINDOWS.get(spelling));
  return {
    configuredWindow: set('window', ownNames),
    knownWindow: longContext?.window ?? observedWindow ?? listing?.window,
    rates: {
      input,
      output: set('output') ?? listing?.output,
      cache_read: set('cache_read') ?? listing?.cache_read ?? undiscounted,
      cache_write: set('cache_write') ?? listing?.cache_write ?? undiscounted,
    },
  };
}

function firstOf(names: readonly string[], lookUp: (name: string) => number | undefined): number | undefined {
  return names.map(lookUp).find((value) => value !== undefined);
}

/** Undefined if the model has no price, or none for a type of token that the call used. */
function costOf(rates: Rates, usage: Usage, promptTokens: number): number | undefined {
  if (rates.input === undefined && rates.output === undefined) return undefined;
  const hourWrites = Math.min(usage.cache_write_1h, usage.cache_write);
  const millionths =
    charge(rates.input, usage.input + hourWrites * HOUR_CACHE_WRITE_TIMES_INPUT, promptTokens) +
    charge(rates.cache_read, usage.cache_read, promptTokens) +
    charge(rates.cache_write, usage.cache_write - hourWrites, promptTokens) +
    charge(rates.output, usage.output, promptTokens);
  return Number.isNaN(millionths) ? undefined : millionths / 1e6;
}

/** NaN for tokens with no price, which makes the whole sum NaN. */
function charge(rate: Rate | undefined, tokens: number, promptTokens: number): number {
  if (tokens === 0) return 0;
  if (typeof rate !== 'object') return tokens * (rate ?? Number.NaN);
  return tokens * (rate.tiers.findLast((tier) => promptTokens > tier.start)?.price ?? rate.base);
}
