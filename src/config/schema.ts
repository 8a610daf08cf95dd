import * as z from 'zod';
import { AGENTS } from '../agents/index.ts';
import { alerts } from './alerts.ts';
import { githubFrom } from './github.ts';
import { limits } from './limits.ts';
import { teams, userName } from './owners.ts';
import { SCOPES } from './token.ts';
import {
  count,
  duration,
  hostName,
  httpUrl,
  list,
  listenAddress,
  network,
  pathFrom,
  positiveDuration,
  price,
  section,
  sourceFrom,
  toggle,
} from './values.ts';

const WITH_FEED = AGENTS.filter((agent) => agent.feed).map((agent) => `\`${agent.name}\``);

const LOG_LEVELS = ['trace', 'debug', 'info', 'warn', 'error', 'fatal', 'silent'] as const;

const status = section({
  boot_grace: positiveDuration
    .prefault('120s')
    .describe('How long a session that was given work may stay silent before it is stalled as `never_booted`.'),
  hang_timeout: positiveDuration
    .prefault('10m')
    .describe('How long an open turn may stay silent with no excuse before it is stalled as `hung`.'),
  tool_timeout: duration.prefault('15m').describe('How long an open tool call excuses silence.'),
  mcp_tool_timeout: duration.prefault('15m').describe('How long an open MCP tool call excuses silence.'),
  park_grace: duration.prefault('60s').describe("How far a park, or a tool's own timeout, may overrun its deadline."),
  max_silence: positiveDuration
    .prefault('1h')
    .describe(
      "How long heartbeats, retries, a background task's output or a park with no deadline can excuse silence.",
    ),
  loop_threshold: count
    .default(10)
    .describe('How many times in a row one tool may fail with the same input before it is stalled as `looping`.'),
});

const NOT_SCOPES = { error: `expected a list of one or more of: ${SCOPES.join(', ')}.` };
const scopes = z.array(z.enum(SCOPES, NOT_SCOPES), NOT_SCOPES).min(1);

const model = section({
  window: count.optional().describe('The context window in tokens. It wins over what the agent reports.'),
  input: price.optional().describe('US dollars per million uncached input tokens.'),
  output: price.optional().describe('US dollars per million output tokens, reasoning included.'),
  cache_read: price.optional().describe('US dollars per million tokens read from the prompt cache.'),
  cache_write: price.optional().describe('US dollars per million tokens written to the prompt cache.'),
  web_search: price.optional().describe('US dollars per thousand web searches that the provider runs.'),
});

/** Every config key. Relative paths resolve against `folder`, and durations become milliseconds. */
export function configSchema(folder: string) {
  const path = pathFrom(folder);
  return section({
    listen: listenAddress
      .prefault('127.0.0.1:9464')
      .describe('The address to serve on. `:9464` is every IPv4 interface, and port 0 is any free port.'),
    state_dir: path.optional().describe('The folder for the checkpoint, which lets counters survive a restart.'),
    discover: toggle.default(true).describe("Find agents' files under `HOME` and each agent's own variable."),
    homes: list(path).describe(
      "[More users' homes](install.md#several-users-on-one-host) for `discover` to search, as paths or globs such as `/home/*`.",
    ),
    user: userName.optional().describe('The [`user` label](alerts.md#owners) of sessions that have no other.'),
    teams: teams.default(() => ({})).describe('The `team` label of each user, as `TEAM: [USER, ...]`.'),
    sources: list(sourceFrom(folder)).describe(
      `More files, folders or globs to follow, each as \`FORMAT=PATH\` or as \`format\` and \`path\`. For ${WITH_FEED.join(' or ')}, the path may be the URL of its server.`,
    ),
    details: toggle
      .default(true)
      .describe(
        'Show what each session is doing, such as its title, folder and command, on the wall and in `status`. Memory only.',
      ),
    watch_processes: toggle
      .default(true)
      .describe(
        "Look at agents' processes: whether they live, what they run, and their model's socket. Turn it off in a container that cannot see them.",
      ),
    log_level: z
      .enum(LOG_LEVELS, { error: `expected one of: ${LOG_LEVELS.join(', ')}.` })
      .default('info')
      .describe('The least severe kind of message to log.'),
    prometheus_url: httpUrl.optional().describe('The Prometheus that scrapes this collector and decides its wakes.'),
    push: toggle
      .default(false)
      .describe('[Push metrics over OTLP](fleet.md#push-over-otlp), to where the `OTEL_*` variables say.'),
    intermittent: toggle
      .optional()
      .describe('Whether this host may go silent with no alert, as a laptop does. Default: whether it has a battery.'),
    token_file: path
      .optional()
      .describe('A file with a bearer token that may do everything. Once set, even this host needs a token.'),
    tokens: list(section({ file: path, scopes })).describe(
      'Bearer tokens that may each do [only some things](guarantees.md#who-may-ask), as `file` and a list of `scopes`.',
    ),
    tls: section({
      cert_file: path.describe('The certificate, with any intermediates after it, as PEM.'),
      key_file: path.describe('Its private key, as PEM.'),
    })
      .optional()
      .describe('Serve HTTPS and not HTTP. The files are read at start-up and at a reload.'),
    webhook_secret_file: path
      .optional()
      .describe("A file with the secret that signs [Hermes' webhooks](reporting.md#hermes), in place of the token."),
    trusted_networks: list(network).describe('Networks, in CIDR form, whose requests may do everything with no token.'),
    allowed_hosts: list(hostName).describe('More names to accept in the `Host` header of routes only for this host.'),
    disks: list(path).describe("More paths whose volumes to report, besides those of `HOME` and of agents' work."),
    github: githubFrom(folder)
      .optional()
      .describe('Turns on the [GitHub probe](github.md). `github:` takes every default.'),
    status: status.prefault({}).describe('When silence becomes a stall.'),
    limits: limits.prefault({}).describe('Caps on the number of series.'),
    alerts: alerts.prefault({}).describe('What `generate` builds the [alert rules](alerts.md) from.'),
    models: z
      .record(z.string(), model, { error: 'expected model names, each with its window or prices.' })
      .default(() => ({}))
      .describe(
        'Windows and prices by model name, which win over the bundled table. They are the standard rates, which a [tier or region](metrics.md#how-cost-is-worked-out) multiplies. A call is unpriced if any type of token that it used has no price.',
      ),
    refresh_prices: toggle
      .default(false)
      .describe("Download the latest price table from the genai-prices project's GitHub repository."),
  });
}

export type Config = z.output<ReturnType<typeof configSchema>>;

/** Compiling a schema takes longer than the one use that these get. */
export const PARSED_ONCE = { jitless: true };

export function defaultConfig(): Config {
  return configSchema(process.cwd()).parse({}, PARSED_ONCE);
}
