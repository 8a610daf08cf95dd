import type { Command } from 'commander';
import { DEFAULT_URL } from './address.ts';

export const NAME = 'agent-state-metrics';

export function examples(...commands: string[]): string {
  return `\nExample${commands.length > 1 ? 's' : ''}:\n${commands.map((command) => `  ${NAME} ${command}`).join('\n')}`;
}

export function repeatable(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

/** The flags of every command that talks to a running collector. */
export function withClientFlags(command: Command): Command {
  return command
    .option('--url <url>', `the collector (default: $AGENT_STATE_METRICS_URL, or ${DEFAULT_URL})`)
    .option('--token-file <file>', "the collector's token (default: $AGENT_STATE_METRICS_TOKEN_FILE)");
}
