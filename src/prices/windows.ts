/**
 * Windows that the agents themselves were seen to use. They win over the price list, which lags behind new models
 * and gives the most that the API allows. Codex keeps back 5% of its models' 272,000 tokens.
 */
export const OBSERVED_WINDOWS: ReadonlyMap<string, number> = new Map([
  ['claude-haiku-4-5', 200_000],
  ['claude-haiku-5-5', 1_000_000],
  ['claude-opus-5-6', 1_000_000],
  ['claude-sonnet-4-5', 200_000],
  ['claude-sonnet-4-6', 200_000],
  ['gemini-3.1-pro-preview', 1_048_576],
  ['gemini-3.1-pro-preview-customtools', 1_048_576],
  ['gemini-3.5-flash-lite', 1_048_576],
  ['gpt-5.5', 258_400],
  ['gpt-6.3-astra', 258_400],
]);
