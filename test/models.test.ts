import { calcPrice } from '@pydantic/genai-prices';
import fc from 'fast-check';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { createModelTable } from '../src/prices/table.ts';

const MILLION = 1_000_000;
const usage = (counts) => ({ input: 0, cache_read: 0, cache_write: 0, cache_write_1h: 0, output: 0, ...counts });
const table = createModelTable({});
const inputPrice = (model, from = table) => from.cost(model, usage({ input: MILLION }), 1000);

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

  it('do not depend on the clock', () => {
    const pricesAt = (now) => {
      vi.useFakeTimers({ now: new Date(now) });
      return ['deepseek-chat', 'gemini-3.6-flash'].map((model) => inputPrice(model, createModelTable({})));
    };
    expect(pricesAt('2025-01-01T05:00:00Z')).toEqual([0.27, 0.75]);
    expect(pricesAt('2030-01-01T20:00:00Z')).toEqual([0.27, 0.75]);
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
