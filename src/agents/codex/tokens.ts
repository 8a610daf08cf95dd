import type { Usage } from '../../events/event.ts';
import { type JsonObject, tokensOf } from '../kit/json.ts';

export type Tokens = Omit<Usage, 'cache_write_1h'>;

/** Codex counts both kinds of cached token inside `input_tokens`, and reasoning inside `output_tokens`. */
export function readTokens(usage: JsonObject): Tokens {
  const read = tokensOf(usage, 'cached_input_tokens');
  const written = tokensOf(usage, 'cache_write_input_tokens');
  return {
    input: Math.max(0, tokensOf(usage, 'input_tokens') - read - written),
    cache_read: read,
    cache_write: written,
    output: tokensOf(usage, 'output_tokens'),
  };
}

export function sumOf(tokens: Tokens): number {
  return tokens.input + tokens.cache_read + tokens.cache_write + tokens.output;
}

export function growthOf(after: Tokens, before: Tokens | undefined): Tokens {
  const grown = (type: keyof Tokens): number => Math.max(0, after[type] - (before?.[type] ?? 0));
  return {
    input: grown('input'),
    cache_read: grown('cache_read'),
    cache_write: grown('cache_write'),
    output: grown('output'),
  };
}
