import type { Command } from 'commander';
import { examples, withClientFlags } from '../kit/help.ts';

export function addStatus(program: Command): void {
  withClientFlags(program.command('status'))
    .description('Show what each session is doing, the most urgent first')
    .option('--watch', 'refresh every second, until Ctrl-C')
    .option('--json', 'print the sessions, as /api/v1/sessions?details=true does')
    .addHelpText('after', examples('status', 'status --watch'))
    .action(async (flags) => (await import('../status/command.ts')).statusCommand(flags));
}
