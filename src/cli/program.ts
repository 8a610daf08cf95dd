// The commands and their flags, in the order of --help. Each command's code is loaded only when it runs.
import { Command } from 'commander';
import { UserError } from '../base/errors.ts';
import { NAME, VERSION } from '../base/package.ts';
import { DEFAULT_URL } from './kit/address.ts';

function examples(...commands: string[]): string {
  return `\nExample${commands.length > 1 ? 's' : ''}:\n${commands.map((command) => `  ${NAME} ${command}`).join('\n')}`;
}

function repeatable(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

/** A misspelt AGENT_STATE_METRICS_URL would send a command to the wrong collector. `run` must still start its agent. */
async function checkVariables(command: Command): Promise<void> {
  if (!Object.keys(process.env).some((name) => /^AGENT_STATE_METRICS_(?!URL$|TOKEN_FILE$)/i.test(name))) return;
  try {
    (await import('../config/env.ts')).readVariables(process.env);
  } catch (error) {
    if (command.name() !== 'run') throw error;
    process.stderr.write(`${NAME}: ${(error as Error).message}\n`);
  }
}

/** The flags of every command that talks to a running collector. */
function withClientFlags(command: Command): Command {
  return command
    .hook('preAction', checkVariables)
    .option('--url <url>', `the collector (default: $AGENT_STATE_METRICS_URL, or ${DEFAULT_URL})`)
    .option('--token-file <file>', "the collector's token (default: $AGENT_STATE_METRICS_TOKEN_FILE)");
}

const program = new Command(NAME)
  .description('Prometheus metrics and alerts that tell a stuck coding agent from one that waits on purpose')
  .version(VERSION)
  .enablePositionalOptions()
  .showHelpAfterError('(add --help for usage)');

program
  .command('serve', { isDefault: true })
  .description("Follow this host's agents and serve their metrics (the default)")
  .option('--listen <address>', 'HOST:PORT to serve on (default: 127.0.0.1:9464)')
  .option('--config <file>', 'a YAML config file; flags win over it')
  .option('--state-dir <dir>', 'where counters survive a restart (default: ~/.local/state/agent-state-metrics)')
  .option('--source <format=path>', 'also follow this file, folder or glob, or - for stdin (repeatable)', repeatable)
  .option('--no-discover', "do not look for agents' files under HOME")
  .option('--prometheus-url <url>', 'the Prometheus that scrapes this collector')
  .option('--push', 'push metrics over OTLP, to where the OTEL_* variables say')
  .option('--token-file <file>', 'require this bearer token on every route but health and the runbooks')
  .allowExcessArguments()
  .addHelpText('after', examples('serve', 'serve --listen :9464 --source native=/var/log/agents/*.jsonl'))
  .action(async (flags, { args: [word] }: Command) => {
    // As the default command, it is also where a mistyped command lands.
    if (word !== undefined) throw new UserError(`unknown command '${word}'. List the commands with: ${NAME} --help`);
    await (await import('./serve/command.ts')).serveCommand(flags);
  });

withClientFlags(program.command('status'))
  .description('Show what each session is doing, the most urgent first')
  .option('--watch', 'refresh every second until Ctrl-C, and ring when a session comes to need you')
  .option('--json', 'print the sessions, as /api/v1/sessions?details=true does')
  .addHelpText('after', examples('status', 'status --watch'))
  .action(async (flags) => (await import('./status/command.ts')).statusCommand(flags));

/** For a command that looks for a session in the agents' files if the collector does not list it. */
function withSessionFlags(command: Command): Command {
  return withClientFlags(command)
    .argument('<session>', "the session's id, or a prefix that only it has")
    .option('--agent <agent>', 'tells two sessions of the same id apart')
    .option('--config <file>', "the collector's YAML config file, for when files are read")
    .option('--source <format=path>', 'also look in this file, folder or glob (repeatable)', repeatable);
}

withSessionFlags(program.command('explain'))
  .description('Say why a session has its status, what to do, and how it got there')
  .option('--at <time>', 'answer for a past moment, from the files: 03:00, "2h ago" or ISO 8601')
  .option('--json', 'print it as /api/v1/sessions/ID does')
  .addHelpText('after', examples('explain 6f610dc2', 'explain 6f610dc2 --at 03:00'))
  .action(async (session, flags) => (await import('./explain/command.ts')).explainCommand(session, flags));

withSessionFlags(program.command('goto'))
  .description("Switch to a session's tmux pane, or say where it is and how to resume it")
  .addHelpText('after', examples('goto 6f610dc2'))
  .action(async (session, flags) => (await import('./goto.ts')).gotoCommand(session, flags));

withClientFlags(program.command('doctor'))
  .description('Say what is found, missing and broken, and how to fix it. Changes nothing')
  .option('--config <file>', "the collector's YAML config file")
  .option('--prometheus-url <url>', 'the Prometheus that should scrape the collector')
  .option('--json', 'print the findings as JSON')
  .addHelpText('after', '\nExits with 1 if there is a fault. Warnings and notes leave it at 0.')
  .addHelpText('after', examples('doctor', 'doctor --prometheus-url http://127.0.0.1:9090'))
  .action(async (flags) => (await import('./doctor/command.ts')).doctorCommand(flags));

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

/** The arguments of the commands that read a whole history. */
function withHistoryFlags(command: Command): Command {
  return command
    .argument('[path...]', "files, folders or an agent's home folder (default: all that serve would find)")
    .option('--config <file>', "the collector's YAML config file, for homes, sources, owners and prices")
    .option('--source <format=path>', 'also read this file, folder or glob, as serve would (repeatable)', repeatable);
}

withHistoryFlags(program.command('usage'))
  .description("Show calls, tokens and cost from the agents' files")
  .option('--since <date>', 'the first day, such as 2026-11-01 (default: the last 30 days, unless --until is given)')
  .option('--until <date>', 'the last day, which is included')
  .option('--timezone <zone>', 'where days begin, such as UTC or Europe/Berlin (default: the local zone)')
  .option(
    '--by <keys>',
    'any of day,week,month,user,team,project,branch,agent,model,session (default: day)',
    repeatable,
  )
  .option('--json', 'print the rows and their total as JSON')
  .option('--csv', 'print the rows as CSV')
  .addHelpText('after', examples('usage', 'usage --since 2026-11-01 --until 2026-11-30 --by user,project --csv'))
  .action(async (paths, flags) => (await import('./usage/command.ts')).usageCommand(paths, flags));

withHistoryFlags(program.command('backfill'))
  .description("Print the counters' history, for promtool tsdb create-blocks-from openmetrics")
  .option('--label <name=value>', 'a label that Prometheus adds to the live series (repeatable)', repeatable)
  .option('--prometheus-url <url>', 'the Prometheus that scrapes the collector, so as to join its first scrape')
  .option('--since <date>', 'leave out the samples before this day, in UTC')
  .addHelpText(
    'after',
    examples(
      'backfill --config my.yml --prometheus-url http://127.0.0.1:9090 --label job=agent-state-metrics --label instance=127.0.0.1:9464 > history.om',
    ),
  )
  .action(async (paths, flags) => (await import('./backfill/command.ts')).backfillCommand(paths, flags));

withClientFlags(program.command('run'))
  .description('Run a headless agent, pass its output and exit through, and report it')
  .usage('[options] -- <command...>')
  .argument('<command...>', 'the agent and its arguments')
  .option('--format <format>', 'read the output as this format and do not detect it')
  .option('--session <id>', "the session's name, unless the agent gives its own (default: run-RANDOM)")
  .option('--project <name>', 'the project label (default: the repository of the working folder)')
  .option('--user <name>', "the user label (default: the collector's choice)")
  .option('--model <name>', 'the model, for output that names none, so that its tokens are priced')
  .option('--link <url>', "the job's web page, for the session and its alerts")
  .option('--job <key>', 'what its runs have in common: a timeout is a failure, and a later success resolves one')
  .passThroughOptions()
  .addHelpText(
    'after',
    examples(
      'run -- claude -p "Fix the build" --output-format stream-json --verbose',
      'run --project shop --model gpt-5.5 -- codex exec --json -m gpt-5.5 "Fix the build"',
    ),
  )
  .action(async (command, flags) => (await import('./run/command.ts')).runCommand(command, flags));

const WAIT_EXIT_CODES = `
Exit codes:
  0    it fired, or held already
  1    refused, or no collector answers
  3    the run finished, or the pull request was merged or closed
  4    cancelled through the API
  124  timed out`;

const wait = program
  .command('wait')
  .description('Block until a condition holds, with the calling session parked meanwhile')
  .addHelpText('after', WAIT_EXIT_CODES)
  .addHelpText('after', examples('wait load --below 8 --for 5m', 'wait ci --repo acme/app --pr 7'));

function waitFor(name: string, description: string, example: string, declare: (command: Command) => Command): void {
  withClientFlags(declare(wait.command(name).description(description)))
    .option('--timeout <duration>', 'give up after this long (default: 30m)')
    .option('--session <id>', 'the session to park (default: the one that this command runs under)')
    .option('--agent <agent>', 'tells two sessions of the same id apart')
    .option('--json', 'print the outcome as JSON')
    .addHelpText('after', WAIT_EXIT_CODES)
    .addHelpText('after', examples(`wait ${name} ${example}`))
    .action(async function (this: Command) {
      await (await import('./wait.ts')).waitCommand(name, this.args[0], this.opts());
    });
}

waitFor('load', 'Wait for a quiet host', '--below 8 --for 5m', (command) =>
  command
    .option('--below <load>', 'the 1-minute load, as uptime shows it (default: 8)')
    .option('--for <duration>', 'how long it must stay below that (default: 5m)'),
);
waitFor('disk', 'Wait for a disk to fill', '--below-gb 20 --path /var/lib/builds', (command) =>
  command
    .option('--below-gb <gb>', 'free space, in 10^9 bytes (default: 20)')
    .option('--path <dir>', 'a path on the volume (default: the current folder)'),
);
waitFor('ci', 'Wait for a job with no runner, or a run held for approval', '--repo acme/app --pr 7', (command) =>
  command
    .option('--repo <owner/name>', "the repository (default: that of the session's pull request)")
    .option('--pr <number>', "a pull request (default: the session's)")
    .option('--run <id>', 'one workflow run')
    .option('--queued <duration>', 'how long a job may be queued, from 1m to 24h (default: 15m)'),
);
waitFor('alert', 'Wait for any Prometheus alert to fire', 'AgentStalled --label project=shop', (command) =>
  command
    .argument('<name>', "the alert's name")
    .option('--label <name=value>', 'a label that it must have (repeatable)', repeatable),
);

withClientFlags(program.command('dismiss'))
  .description('Make a session idle by hand, which resolves its alerts')
  .argument('<session>', "the session's id, or a prefix that only it has")
  .option('--agent <agent>', 'tells two sessions of the same id apart')
  .addHelpText('after', examples('dismiss 6f610dc2', 'dismiss --agent codex nightly'))
  .action(async (session, flags) => (await import('./dismiss.ts')).dismissCommand(session, flags));

// Declared for its help alone: main.ts runs the command without loading the parser.
withClientFlags(program.command('hook'))
  .description("Forward one of an agent's hook payloads from stdin. Prints nothing and always exits 0")
  .argument('<agent>', 'the agent that fired the hook')
  .addHelpText('after', examples('hook codex < payload.json'));

withClientFlags(program.command('setup'))
  .description("Add this collector's hooks to an agent's settings, or remove them")
  .argument('<agent>', 'the agent, such as claude-code or codex')
  .option('--dry-run', 'show the change and write nothing')
  .option('--undo', 'remove what setup added')
  .addHelpText('after', examples('setup claude-code --dry-run', 'setup codex', 'setup codex --undo'))
  .action(async (agent, flags) => (await import('./setup/command.ts')).setupCommand(agent, flags));

program
  .command('generate')
  .description("Write the alert rules and the stack's config for your thresholds")
  .requiredOption('--out <dir>', 'the folder to write into')
  .option('--config <file>', 'a YAML config file, whose "alerts:" section holds the thresholds')
  .option('--kubernetes', 'write a kustomize folder instead: a central collector, its rules and dashboards')
  .option('--force', 'also replace the files that you may have edited')
  .addHelpText(
    'after',
    examples('generate --out monitoring --config agent-state-metrics.yml', 'generate --kubernetes --out cluster'),
  )
  .action(async (flags) => (await import('../generate/files.ts')).generateCommand(flags));

program
  .command('demo')
  .description('Serve a simulated fleet, with no agent and none of your state')
  .option('--listen <address>', 'HOST:PORT to serve on (default: 127.0.0.1:9464)')
  .option('--config <file>', 'a YAML config file, for who may connect')
  .option('--sessions <count>', 'the size of the fleet (default: one of each situation)')
  .addHelpText('after', examples('demo', 'demo --listen 127.0.0.1:9465 --sessions 100'))
  .action(async (flags) => (await import('./demo/command.ts')).demoCommand(flags));

export async function runProgram(argv: string[]): Promise<void> {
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
