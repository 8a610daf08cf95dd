// The commands and their flags. Each command's code is loaded only when it runs.
import { Command } from 'commander';
import { UserError } from '../base/errors.ts';
import { VERSION } from '../base/package.ts';
import { addDemo } from './commands/demo.ts';
import { addDismiss } from './commands/dismiss.ts';
import { addDoctor } from './commands/doctor.ts';
import { addGenerate } from './commands/generate.ts';
import { addHook, addSetup } from './commands/hooks.ts';
import { addRun } from './commands/run.ts';
import { addStatus } from './commands/status.ts';
import { addWait } from './commands/wait.ts';
import { examples, NAME, repeatable } from './kit/help.ts';

function addServe(program: Command): void {
  program
    .command('serve', { isDefault: true })
    .description("Follow this host's agents and serve their metrics (the default)")
    .option('--listen <address>', 'HOST:PORT to serve on (default: 127.0.0.1:9464)')
    .option('--config <file>', 'a YAML config file; flags win over it')
    .option('--state-dir <dir>', 'where counters survive a restart (default: ~/.local/state/agent-state-metrics)')
    .option('--source <format=path>', 'also follow this file, folder or glob, or - for stdin (repeatable)', repeatable)
    .option('--no-discover', "do not look for agents' files under HOME")
    .option('--prometheus-url <url>', 'the Prometheus that scrapes this collector')
    .option('--token-file <file>', 'require this bearer token on every route but health')
    .allowExcessArguments()
    .addHelpText('after', examples('serve', 'serve --listen :9464 --source native=/var/log/agents/*.jsonl'))
    .action(async (flags, { args: [word] }: Command) => {
      // As the default command, it is also where a mistyped command lands.
      if (word !== undefined) throw new UserError(`unknown command '${word}'. List the commands with: ${NAME} --help`);
      await (await import('./serve/command.ts')).serveCommand(flags);
    });
}

function addReplay(program: Command): void {
  program
    .command('replay')
    .description('Fold finished logs, print their metrics and exit')
    .argument('<path...>', "files, folders, an agent's home folder, or - for stdin")
    .option('--json', 'print the sessions, as /api/v1/sessions does')
    .option('--at <time>', 'ignore later events and judge status then (default: the last event)')
    .option('--format <format>', 'read the input as this format and do not detect it')
    .option('--config <file>', 'a YAML config file, for thresholds and prices')
    .addHelpText('after', examples('replay ~/.claude', 'replay --json --at 2026-05-04T12:00:00Z events.jsonl'))
    .action(async (paths, flags) => (await import('./replay.ts')).replayCommand(paths, flags));
}

const COMMANDS = [
  addServe,
  addStatus,
  addDoctor,
  addReplay,
  addRun,
  addWait,
  addDismiss,
  addHook,
  addSetup,
  addGenerate,
  addDemo,
];

export async function runProgram(argv: string[]): Promise<void> {
  const program = new Command(NAME)
    .description('Prometheus metrics and alerts that tell a stuck coding agent from one that waits on purpose')
    .version(VERSION)
    .enablePositionalOptions()
    .showHelpAfterError('(add --help for usage)');
  for (const add of COMMANDS) add(program);
  // A reader that has seen enough, such as `head`, is no error.
  process.stdout.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE') throw error;
  });
  try {
    await program.parseAsync(argv);
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    process.stderr.write(`error: ${error.message}\n`);
    process.exitCode = 1;
  }
}
