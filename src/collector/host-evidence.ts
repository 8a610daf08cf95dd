// The probes that look at sessions' processes on this host, and what they know of each session.
import type { Runtime } from '../config/runtime.ts';
import type { ProbeFacts } from '../fold/moment.ts';
import type { Session } from '../fold/session.ts';
import { hostProcessTable } from '../probes/process/host-table.ts';
import { ProcessProbe } from '../probes/process/processes.ts';
import { PromptProbe } from '../probes/process/prompts.ts';
import { SocketProbe } from '../probes/process/socket-probe.ts';
import { readSockets, SOCKET_TOOL } from '../probes/process/sockets.ts';
import { ToolOutputProbe } from '../probes/process/tool-output.ts';
import type { ProbeRunner } from '../probes/runner.ts';
import { sessionAbove } from '../wakes/caller.ts';
import type { Ledger } from './ledger.ts';
import type { RunEvidence } from './sources/run-evidence.ts';
import { Whereabouts } from './whereabouts/whereabouts.ts';

export class HostEvidence {
  readonly whereabouts: Whereabouts;
  private readonly processes: ProcessProbe;
  private readonly prompts: PromptProbe;
  private readonly sockets: SocketProbe;
  private readonly toolOutput: ToolOutputProbe;

  constructor(
    ledger: Ledger,
    private readonly runs: RunEvidence,
    private readonly runtime: Runtime,
    isReady: () => boolean,
  ) {
    const { config, env } = runtime;
    const sessions = (): Iterable<Session> => ledger.state.sessions.values();
    const table = hostProcessTable();
    this.processes = new ProcessProbe(table, sessions, config.status, isReady, (events) => ledger.post({ events }));
    this.sockets = new SocketProbe(
      table,
      sessions,
      (session) => this.processes.pidOf(session),
      config.status,
      (pids, now) => readSockets(pids, now, env),
    );
    this.whereabouts = new Whereabouts(this.processes, env);
    this.prompts = new PromptProbe(this.processes, sessions, env);
    this.toolOutput = new ToolOutputProbe(sessions, env, config.details);
  }

  addTo(probes: ProbeRunner): void {
    if (this.runtime.config.watch_processes) {
      probes.add(this.processes);
      if (SOCKET_TOOL) probes.add(this.sockets, this.processes);
      probes.add(this.prompts, this.processes);
    }
    probes.add(this.toolOutput);
  }

  /** Where this host does not show a session's process, `run` may have reported on it. */
  factsOf(session: Session): ProbeFacts {
    const seen = this.processes.factsOf(session);
    const reported = seen.process ? undefined : this.runs.factsOf(session, this.runtime.clock());
    return {
      ...seen,
      ...this.prompts.factsOf(session),
      ...this.sockets.factsOf(session),
      ...reported,
      ...this.toolOutput.factsOf(session),
    };
  }

  launcherOf(session: Session): number | undefined {
    return this.processes.launcherOf(session);
  }

  /** The one of `sessions` that a process on this host runs under. */
  async sessionOf(caller: { pid?: number; pid_namespace?: string }, sessions: Session[]): Promise<Session | undefined> {
    if (!this.runtime.config.watch_processes) return undefined;
    await this.processes.run(this.runtime.clock()).catch(() => {});
    return sessionAbove(caller, sessions, (session) => this.processes.pidOf(session)).catch(() => undefined);
  }
}
