import { asName, asObjects, asSeconds, asText, type JsonObject } from '../kit/json.ts';

/** Whose row is being decoded, and when it was written. Every event from the row repeats these. */
export interface Position {
  session: string;
  time?: number | undefined;
  subagent?: string | undefined;
}

const INTERACTIVE_ENTRYPOINTS = new Set(['cli', 'claude-vscode', 'claude-desktop']);

/** `entrypoint` is all that tells print mode from a terminal: the registry's `kind` is `interactive` for both. */
export function modeOf(row: JsonObject): 'headless' | 'interactive' | undefined {
  const entrypoint = asName(row.entrypoint);
  if (entrypoint === undefined) return undefined;
  if (INTERACTIVE_ENTRYPOINTS.has(entrypoint)) return 'interactive';
  return entrypoint.startsWith('sdk-') || entrypoint === 'claude-code-github-action' ? 'headless' : undefined;
}

/** The texts of a message's content, which is either a string or a list of blocks. */
export function textsOf(content: unknown): string[] {
  if (typeof content === 'string') return [content];
  return asObjects(content).flatMap((block) => (block.type === 'text' ? (asText(block.text) ?? []) : []));
}

export function secondsUntil(deadline: number, at: Position): number | undefined {
  return at.time === undefined ? undefined : asSeconds(Math.max(0, deadline - at.time), 1000);
}
