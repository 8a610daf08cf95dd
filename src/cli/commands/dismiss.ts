import type { Command } from 'commander';
import { examples, withClientFlags } from '../kit/help.ts';

export function addDismiss(program: Command): void {
  withClientFlags(program.command('dismiss'))
    .description('Make a session idle by hand, which resolves its alerts')
    .argument('<session>', "the session's id, or a prefix that only it has")
    .option('--agent <agent>', 'tells two sessions of the same id apart')
    .addHelpText('after', examples('dismiss 6f610dc2', 'dismiss --agent codex nightly'))
    .action(async (session, flags) => (await import('../dismiss.ts')).dismissCommand(session, flags));
}
