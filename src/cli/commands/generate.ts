import type { Command } from 'commander';
import { examples } from '../kit/help.ts';

export function addGenerate(program: Command): void {
  program
    .command('generate')
    .description("Write the alert rules and the stack's config for your thresholds")
    .requiredOption('--out <dir>', 'the folder to write into')
    .option('--config <file>', 'a YAML config file, whose "alerts:" section holds the thresholds')
    .option('--force', 'also replace the files that you may have edited')
    .addHelpText('after', examples('generate --out monitoring --config agent-state-metrics.yml'))
    .action(async (flags) => (await import('../../generate/files.ts')).generateCommand(flags));
}
