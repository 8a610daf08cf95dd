import { calcPrice, waitForUpdate } from '@pydantic/genai-prices';
import fc from 'fast-check';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { createModelTable } from '../src/prices/table.ts';

const MILLION = 1_000_000;
const usage = (counts) => ({ input: 0, cache_read: 0, cache_write: 0, cache_write_1h: 0, output: 0, ...counts });
const table = createModelTable({});
const inputPrice = (model, from = table) => from.cost(model, usage({ input: MILLION }), 1000);
const priceOn = (model, terms, from = table) => from.cost(model, usage({ input: MILLION }), 1000, terms);

afterEach(() => vi.useRealTimers());

describe('prices', () => {
  it("agree with the library's own arithmetic, tiers included", () => {
    const tokens = fc.nat(150_000);
    const models = fc.constantFrom('claude-sonnet-4-5', 'claude-haiku-5-5', 'gpt-5.5', 'gemini-2.5-pro', 'glm-5.2');
    const counts = fc.record({ input: tokens, cache_read: tokens, cache_write: tokens, output: tokens });
    const property = fc.property(models, counts, (model, call) => {
      const prompt = call.input + call.cache_read + call.cache_write;
      const { total_price } = calcPrice(
        {
          input_tokens: prompt,
          cache_read_tokens: call.cache_read,
          cache_write_tokens: call.cache_write,
          output_tokens: call.output,
        },
        model,
        { timestamp: new Date('2026-12-25') },
      );
      expect(table.cost(model, usage(call), prompt)).toBeCloseTo(total_price, 9);
    });
    fc.assert(property, { seed: 1 });
  });

  it('take the tier from the whole prompt when only growth is priced', () => {
    expect(table.cost('claude-sonnet-4-5', usage({ output: MILLION }), 200_000)).toBe(15);
    expect(table.cost('claude-sonnet-4-5', usage({ output: MILLION }), 200_001)).toBe(22.5);
  });

  // https://github.com/kenn-io/agentsview/issues/1452
  it('charge twice the input price for cache writes kept an hour', () => {
    const call = usage({ cache_write: 3 * MILLION, cache_write_1h: MILLION });
    expect(table.cost('claude-sonnet-4-5', call, 1000)).toBe(2 * 3.75 + 6);
  });

  it.each([
    'claude-sonnet-4-5[1m]',
    'Claude-Sonnet-4-5-20250929',
    'claude-sonnet-4-5@20250929',
    'anthropic/claude-sonnet-4-5',
    'openrouter/anthropic/claude-sonnet-4.5',
    'my-gateway/claude-sonnet-4-5',
    'global.anthropic.claude-sonnet-4-5-20250929-v1:0',
  ])('see through the spelling %s', (model) => expect(inputPrice(model)).toBe(3));

  it("are a reseller's own where the name says who sells the model", () => {
    expect(inputPrice('us.anthropic.claude-sonnet-4-5-20250929-v1:0')).toBeCloseTo(3.3);
    expect(inputPrice('z-ai/glm-5.2')).toBe(inputPrice('openrouter/z-ai/glm-5.2'));
    expect(inputPrice('z-ai/glm-5.2')).not.toBe(inputPrice('glm-5.2'));
  });

  // https://github.com/ccusage/ccusage/issues/948
  it.each([
    'claude-opus-9-9',
    'claude-opus-4-10',
    'claude-sonnet-4-5-1',
    'claude-2-9',
    'anthropic/claude-opus-4-12[1m]',
    'deepseek-chat-v9',
    'deepseek/deepseek-reasoner:free',
    'gpt-9.9',
    'constructor',
    '<synthetic>',
    '',
  ])('are not borrowed from another model for "%s"', (model) => {
    expect(inputPrice(model)).toBeUndefined();
    expect(table.cost(model, usage({}), 0)).toBeUndefined();
  });

  it('are the newest, with no discount for the hour, for a call with no time, whatever the clock says', () => {
    const pricesAt = (now) => {
      vi.useFakeTimers({ now: new Date(now) });
      return ['deepseek-chat', 'gpt-5.6-terra'].map((model) => inputPrice(model, createModelTable({})));
    };
    expect(pricesAt('2025-01-01T05:00:00Z')).toEqual([0.27, 2]);
    expect(pricesAt('2030-01-01T20:00:00Z')).toEqual([0.27, 2]);
    expect(priceOn('gpt-5.6-terra', { time: 0 })).toBe(2);
  });

  // https://github.com/steipete/CodexBar/issues/3037
  it("are the library's for the call's own day and hour, for every model whose prices vary", async () => {
    const varying = (await waitForUpdate()).flatMap(({ id, models }) =>
      models.filter(({ prices }) => Array.isArray(prices)).map((model) => ({ providerId: id, model })),
    );
    const hours = ['00:00:00', '00:29:59', '00:30:00', '01:00:00', '04:00:00', '09:59:59', '16:30:00', '23:59:59'];
    let compared = 0;
    for (const { providerId, model } of varying) {
      const starts = model.prices.map(({ constraint }) => constraint?.start_date ?? '2026-06-01');
      for (const time of starts.flatMap((day) => hours.map((hour) => Date.parse(`${day}T${hour}Z`)))) {
        for (const timestamp of [new Date(time), new Date(time - 86_400_000)]) {
          const listed = calcPrice({ input_tokens: 1000 }, model.id, { providerId, timestamp });
          if (!listed?.total_price) continue;
          const cost = table.cost(`${providerId}/${model.id}`, usage({ input: 1000 }), 1000, { time: +timestamp });
          expect(cost, `${model.id} at ${timestamp.toISOString()}`).toBeCloseTo(listed.total_price, 12);
          compared++;
        }
      }
    }
    expect(compared).toBeGreaterThan(500);
  });

  it.each([
    ['claude-opus-5-6', 1000, [4, 20, 0.2, 5]],
    ['anthropic/claude-opus-5.6[1m]', 900_000, [4, 20, 0.2, 5]],
    ['gpt-6.3-astra', 272_000, [8, 40, 0.4, 10]],
    ['openai/gpt-6.3-astra-2026-12-01', 272_001, [16, 60, 0.8, 20]],
  ])('of %s, which the library lacks, come from the supplement', (model, prompt, rates) => {
    const types = ['input', 'output', 'cache_read', 'cache_write'];
    expect(types.map((type) => table.cost(model, usage({ [type]: MILLION }), prompt))).toEqual(rates);
  });
});

describe('tiers, regions and searches', () => {
  it.each([
    ['claude-opus-4-6', { tier: 'fast' }, 6],
    ['anthropic/claude-opus-4.7', { tier: 'fast' }, 6],
    ['claude-opus-4-8[1m]', { tier: 'fast' }, 2],
    ['claude-opus-5-6', { tier: 'Fast', region: 'US' }, 2.2],
    ['claude-sonnet-4-6', { tier: 'fast' }, 1],
    ['claude-sonnet-4-6', { tier: 'priority' }, 1],
    ['claude-sonnet-4-6', { tier: 'batch', region: 'us' }, 0.55],
    ['claude-sonnet-4-6', { region: 'global' }, 1],
    ['claude-sonnet-4-5-20250929', { region: 'us' }, 1],
    ['us.anthropic.claude-sonnet-4-6', { region: 'us' }, 1],
    ['gpt-5.5', { tier: 'priority' }, 2.5],
    ['gpt-5.5', { tier: 'fast' }, 2.5],
    ['gpt-5-mini', { tier: 'priority' }, 1.8],
    ['gpt-5.6-terra', { tier: 'priority' }, 2],
    ['gpt-5.6-terra', { tier: 'flex' }, 0.5],
    ['gpt-6.3-astra', { tier: 'priority' }, 2],
    ['gemini-2.5-pro', { tier: 'batch' }, 0.5],
    ['gpt-5.5', { tier: 'default' }, 1],
    ['gpt-5.5', { tier: 'constructor' }, 1],
  ])('%s with %o costs %d times as much, on any day', (model, terms, multiple) => {
    for (const time of [Date.parse('2026-07-01'), Date.parse('2026-12-01'), undefined]) {
      expect(priceOn(model, { ...terms, time }) / priceOn(model, { time })).toBeCloseTo(multiple, 9);
    }
  });

  it.each(['claude-opus-4-8', 'claude-opus-5-6', 'gpt-5.3-codex'])('a search by %s is a cent in any tier', (model) => {
    const terms = { tier: 'fast', region: 'us' };
    expect(priceOn(model, { ...terms, web_searches: 3 }) - priceOn(model, terms)).toBeCloseTo(0.03, 9);
  });

  it('apply to configured rates, where the model is known to have them', () => {
    const configured = createModelTable({ 'gpt-5.5': { input: 4 }, house: { input: 4, web_search: 25 } });
    expect(priceOn('gpt-5.5', { tier: 'priority' }, configured)).toBeCloseTo(10, 9);
    expect(priceOn('house', { tier: 'priority', region: 'us', web_searches: 2 }, configured)).toBeCloseTo(4.05, 9);
  });

  it('give no price to a model that has none', () => {
    expect(priceOn('claude-opus-9-9', { tier: 'fast', web_searches: 2 })).toBeUndefined();
  });
});

describe('windows', () => {
  it.each([
    ['claude-opus-5-6', MILLION],
    ['claude-sonnet-4-5-20250929', 200_000],
    ['us.anthropic.claude-sonnet-4-6-v1:0', 200_000],
    ['claude-sonnet-4-5[1m]', MILLION],
    ['openai/gpt-6.3-astra', 258_400],
    ['models/gemini-3.1-pro-preview-customtools', 1_048_576],
    ['gpt-4o-mini', 128_000],
    ['claude-opus-4-10', undefined],
    ['shop-large', undefined],
  ])('of %s are %s', (model, window) => expect(table.knownWindow(model)).toBe(window));
});

describe('overrides', () => {
  const configured = createModelTable({
    'Shop-Large': { window: 64_000, input: 1, output: 2, cache_read: 0.5 },
    'claude-sonnet-4-5': { window: 150_000, output: 1 },
    'azure/claude-sonnet-4-5': { input: 7 },
    local: { input: 0, output: 0 },
  });

  it('price an unlisted model, but not a type of token that they leave out', () => {
    const call = { input: MILLION, output: MILLION, cache_read: MILLION };
    expect(configured.cost('mock/shop-large', usage(call), 0)).toBe(3.5);
    expect(configured.cost('shop-large', usage({ ...call, cache_write: 1 }), 0)).toBeUndefined();
    expect(inputPrice('local', configured)).toBe(0);
  });

  it('replace only what they name, the most exact name first', () => {
    const call = usage({ input: MILLION, output: MILLION });
    expect(configured.cost('claude-sonnet-4-5-20250929[1m]', call, 0)).toBe(3 + 1);
    expect(configured.cost('azure/claude-sonnet-4-5', call, 0)).toBe(7 + 1);
  });

  it('set a window apart from the known one, and not for the million-token variant', () => {
    expect(configured.configuredWindow('claude-sonnet-4-5-20250929')).toBe(150_000);
    expect(configured.knownWindow('claude-sonnet-4-5')).toBe(200_000);
    expect(configured.configuredWindow('claude-sonnet-4-5[1m]')).toBeUndefined();
    expect(configured.configuredWindow('gpt-5.5')).toBeUndefined();
  });

  it('outlast a flood of model names', () => {
    for (let n = 0; n < 1500; n++) configured.knownWindow(`flood-${n}`);
    expect(configured.configuredWindow('shop-large')).toBe(64_000);
  });
});
