import type { Command } from 'commander';
import { examples, withClientFlags } from '../kit/help.ts';

export function addDoctor(program: Command): void {
  withClientFlags(program.command('doctor'))
    .description('Say what is found, missing and broken, and how to fix it. Changes nothing')
    .option('--config <file>', "the collector's YAML config file")
    .option('--prometheus-url <url>', 'the Prometheus that should scrape the collector')
    .option('--json', 'print the findings as JSON')
    .addHelpText('after', '\nExits with 1 if there is a fault. Warnings and notes leave it at 0.')
    .addHelpText('after', examples('doctor', 'doctor --prometheus-url http://127.0.0.1:9090'))
    .action(async (flags) => (await import('../doctor/command.ts')).doctorCommand(flags));
}
