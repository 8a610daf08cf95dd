import type { Command } from 'commander';
import { examples, withClientFlags } from '../kit/help.ts';

/** Declared for its help alone: main.ts runs the command without loading the parser. */
export function addHook(program: Command): void {
  withClientFlags(program.command('hook'))
    .description("Forward one of an agent's hook payloads from stdin. Prints nothing and always exits 0")
    .argument('<agent>', 'the agent that fired the hook')
    .addHelpText('after', examples('hook codex < payload.json'));
}

export function addSetup(program: Command): void {
  withClientFlags(program.command('setup'))
    .description("Add this collector's hooks to an agent's settings, or remove them")
    .argument('<agent>', 'the agent, such as claude-code or codex')
    .option('--dry-run', 'show the change and write nothing')
    .option('--undo', 'remove what setup added')
    .addHelpText('after', examples('setup claude-code --dry-run', 'setup codex', 'setup codex --undo'))
    .action(async (agent, flags) => (await import('../setup/command.ts')).setupCommand(agent, flags));
}
