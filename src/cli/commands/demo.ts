import type { Command } from 'commander';
import { examples } from '../kit/help.ts';

export function addDemo(program: Command): void {
  program
    .command('demo')
    .description('Serve a simulated fleet, with no agent and none of your state')
    .option('--listen <address>', 'HOST:PORT to serve on (default: 127.0.0.1:9464)')
    .option('--config <file>', 'a YAML config file, for who may connect')
    .option('--sessions <count>', 'the size of the fleet (default: 14)')
    .addHelpText('after', examples('demo', 'demo --listen 127.0.0.1:9465 --sessions 100'))
    .action(async (flags) => (await import('../demo/command.ts')).demoCommand(flags));
}
