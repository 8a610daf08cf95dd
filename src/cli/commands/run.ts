import type { Command } from 'commander';
import { examples, withClientFlags } from '../kit/help.ts';

export function addRun(program: Command): void {
  withClientFlags(program.command('run'))
    .description('Run a headless agent, pass its output and exit through, and report it')
    .usage('[options] -- <command...>')
    .argument('<command...>', 'the agent and its arguments')
    .option('--format <format>', 'read the output as this format and do not detect it')
    .option('--session <id>', "the session's name, unless the agent gives its own (default: run-RANDOM)")
    .option('--project <name>', 'the project label (default: the repository of the working folder)')
    .passThroughOptions()
    .addHelpText(
      'after',
      examples(
        'run -- claude -p "Fix the build" --output-format stream-json --verbose',
        'run --project shop -- codex exec --json "Fix the build"',
      ),
    )
    .action(async (command, flags) => (await import('../run/command.ts')).runCommand(command, flags));
}
