export const NAME = 'agent-state-metrics';

export function examples(...commands: string[]): string {
  return `\nExample${commands.length > 1 ? 's' : ''}:\n${commands.map((command) => `  ${NAME} ${command}`).join('\n')}`;
}

export function repeatable(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}
