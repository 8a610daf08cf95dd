import { AGENTS } from '../agents/index.ts';
import type { Config } from '../config/schema.ts';
import type { Usage } from '../events/event.ts';
import type { ModelTable, PriceTerms } from '../fold/state.ts';
import { apiName, isBedrockName, longContextOf, spellingsOf } from './names.ts';
import { findListing, priceListEdition } from './price-list.ts';
import { costOfTokens, type Listing, type Rates, withOwnRates } from './rates.ts';
import { type Surcharges, supplementaryListing, surchargesOf } from './supplement.ts';

type Override = Config['models'][string];

interface Model {
  configuredWindow: number | undefined;
  knownWindow: number | undefined;
  configuredRates: Rates;
  listing: Listing | undefined;
  surcharges: Surcharges;
}

/** Model names come from logs, so their number has no bound. */
const MAX_CACHED_MODELS = 1000;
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
    cost: (model, usage, promptTokens, terms = {}) => costOf(modelNamed(model), usage, promptTokens, terms),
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

  const listing = findListing(name) ?? supplementaryListing(name);
  const surcharges = surchargesOf(name);
  const observedWindow = firstOf(spellings, (spelling) => OBSERVED_WINDOWS.get(spelling));
  return {
    configuredWindow: set('window', ownNames),
    knownWindow: longContext?.window ?? observedWindow ?? listing?.window,
    configuredRates: {
      input: set('input'),
      output: set('output'),
      cache_read: set('cache_read'),
      cache_write: set('cache_write'),
      web_search: set('web_search'),
    },
    listing,
    // Bedrock has the region in a model's name, and so in its listed rates.
    surcharges: isBedrockName(name) ? { ...surcharges, regions: undefined } : surcharges,
  };
}

function firstOf(names: readonly string[], lookUp: (name: string) => number | undefined): number | undefined {
  return names.map(lookUp).find((value) => value !== undefined);
}

/** Undefined if the model has no price, or none for a type of token that the call used. */
function costOf(model: Model, usage: Usage, promptTokens: number, terms: PriceTerms): number | undefined {
  const { listing, surcharges } = model;
  // A replay of input that has no times at all puts it at the epoch.
  const time = terms.time !== undefined && terms.time > 0 ? terms.time : undefined;
  const rates = withOwnRates(listing?.ratesAt(time) ?? {}, model.configuredRates);
  if (rates.input === undefined && rates.output === undefined) return undefined;

  let cost = costOfTokens(rates, usage, promptTokens);
  if (terms.tier !== undefined && cost > 0) {
    // As a ratio, a listed tier also applies to configured rates and to those of earlier days.
    const tier = terms.tier.toLowerCase();
    const listed = listing?.tierAt?.(tier, time);
    const standard = listed ? costOfTokens(listed.standard, usage, promptTokens) : 0;
    if (listed && standard > 0) cost *= costOfTokens(listed.rates, usage, promptTokens) / standard;
    else cost *= surcharges.tiers?.get(tier) ?? 1;
  }
  if (terms.region !== undefined) cost *= surcharges.regions?.get(terms.region.toLowerCase()) ?? 1;
  if (terms.web_searches) cost += (terms.web_searches * (rates.web_search ?? surcharges.web_search ?? 0)) / 1000;
  return cost >= 0 ? cost : undefined;
}
