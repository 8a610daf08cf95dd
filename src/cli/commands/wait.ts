import type { Command } from 'commander';
import { examples, repeatable, withClientFlags } from '../kit/help.ts';

const EXIT_CODES = `
Exit codes:
  0    it fired, or held already
  1    refused, or no collector answers
  3    the run finished, or the pull request was merged or closed
  4    cancelled through the API
  124  timed out`;

export function addWait(program: Command): void {
  const wait = program
    .command('wait')
    .description('Block until a condition holds, with the calling session parked meanwhile')
    .addHelpText('after', EXIT_CODES)
    .addHelpText('after', examples('wait load --below 8 --for 5m', 'wait ci --repo acme/app --pr 7'));

  const kind = (name: string, description: string, example: string, declare: (command: Command) => Command): void => {
    withClientFlags(declare(wait.command(name).description(description)))
      .option('--timeout <duration>', 'give up after this long (default: 30m)')
      .option('--session <id>', 'the session to park (default: the one that this command runs under)')
      .option('--agent <agent>', 'tells two sessions of the same id apart')
      .option('--json', 'print the outcome as JSON')
      .addHelpText('after', EXIT_CODES)
      .addHelpText('after', examples(`wait ${name} ${example}`))
      .action(async function (this: Command) {
        await (await import('../wait.ts')).waitCommand(name, this.args[0], this.opts());
      });
  };
  kind('load', 'Wait for a quiet host', '--below 8 --for 5m', (command) =>
    command
      .option('--below <load>', 'the 1-minute load, as uptime shows it (default: 8)')
      .option('--for <duration>', 'how long it must stay below that (default: 5m)'),
  );
  kind('disk', 'Wait for a disk to fill', '--below-gb 20 --path /var/lib/builds', (command) =>
    command
      .option('--below-gb <gb>', 'free space, in 10^9 bytes (default: 20)')
      .option('--path <dir>', 'a path on the volume (default: the current folder)'),
  );
  kind('ci', 'Wait for a job with no runner, or a run held for approval', '--repo acme/app --pr 7', (command) =>
    command
      .option('--repo <owner/name>', "the repository (default: that of the session's pull request)")
      .option('--pr <number>', "a pull request (default: the session's)")
      .option('--run <id>', 'one workflow run')
      .option('--queued <duration>', 'how long a job may be queued, from 1m to 24h (default: 15m)'),
  );
  kind('alert', 'Wait for any Prometheus alert to fire', 'AgentStalled --label project=shop', (command) =>
    command
      .argument('<name>', "the alert's name")
      .option('--label <name=value>', 'a label that it must have (repeatable)', repeatable),
  );
}
