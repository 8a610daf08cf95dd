// Agents spell one model in many ways: openrouter/anthropic/claude-sonnet-4.5, claude-sonnet-4-5-20250929.
import { AGENTS } from '../agents/index.ts';
import type { Models } from '../agents/kit/agent.ts';

const LONG_CONTEXTS = AGENTS.flatMap((agent) => agent.models?.longContext ?? []);
const BEDROCK_PREFIX = /^(?:[a-z-]+\.)?(?:anthropic|amazon|meta|mistral|openai|deepseek|qwen)\./;
const BEDROCK_REVISION = /(?:-v\d+)?:\d+$|(?<=claude-.+-\d+)-v\d+$/;
const DATE = /[-@](?:\d{8}|\d{4}-\d\d-\d\d|\d\d-\d{4}|\d\d-\d\d|\d{3,4})(?=$|[-:])/g;

export function longContextOf(model: string): Models['longContext'] {
  return LONG_CONTEXTS.find(({ suffix }) => model.toLowerCase().endsWith(suffix));
}

/** The name as a provider's price list would have it. */
export function apiName(model: string): string {
  const name = model.trim().toLowerCase();
  return name.slice(0, name.length - (longContextOf(name)?.suffix.length ?? 0));
}

export function isBedrockName(name: string): boolean {
  return BEDROCK_PREFIX.test(name);
}

export function withoutProvider(name: string): string {
  return name
    .slice(name.lastIndexOf('/') + 1)
    .replace(BEDROCK_PREFIX, '')
    .replace(BEDROCK_REVISION, '');
}

/** An API name's spellings, from the most exact to the one with no provider and no date. */
export function spellingsOf(name: string): string[] {
  const bare = withoutProvider(name);
  return [...new Set([name, name.slice(name.indexOf('/') + 1), bare, bare.replace(DATE, '')])];
}

/** The numbers that tell one generation of a model from the next: "4.5" for claude-4-5-opus-20251101. */
export function versionOf(name: string): string {
  const numbers = withoutProvider(name.toLowerCase()).replace(DATE, '').match(/\d+/g) ?? [];
  return numbers.join('.').replace(/(\.0)+$/, '');
}
