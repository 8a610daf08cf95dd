// Agents spell one model in many ways: openrouter/anthropic/claude-sonnet-4.5, claude-sonnet-4-5-20250929[1m].

const MILLION_SUFFIX = /\[1m\]$/i;
const BEDROCK_PREFIX = /^(?:[a-z-]+\.)?(?:anthropic|amazon|meta|mistral|openai|deepseek|qwen)\./;
const BEDROCK_REVISION = /(?:-v\d+)?:\d+$|(?<=claude-.+-\d+)-v\d+$/;
const DATE = /[-@](?:\d{8}|\d{4}-\d\d-\d\d|\d\d-\d{4}|\d\d-\d\d|\d{3,4})(?=$|[-:])/g;

/** Claude Code marks a session with a million-token window by this suffix. */
export function hasMillionSuffix(model: string): boolean {
  return MILLION_SUFFIX.test(model);
}

/** The name as a provider's price list would have it. */
export function apiName(model: string): string {
  return model.trim().toLowerCase().replace(MILLION_SUFFIX, '');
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
