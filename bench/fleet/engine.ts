// Watches one rule engine: what it alerts on, and how long its groups take.
import { seriesOf } from '../support/series.ts';
import type { Session } from './sessions.ts';
import { api, read, type Server } from './stack.ts';

export type Placed = Session & { instance: string };

interface Alert {
  /** Only vmalert sets it. */
  name?: string;
  state: string;
  labels: Record<string, string>;
  annotations: Record<string, string>;
}

interface Group {
  name: string;
  rules: { name: string; lastError?: string }[];
  /** Only Prometheus sets these two. */
  evaluationTime: number;
  lastEvaluation: string;
}

const nameOf = (alert: Alert): string => alert.name ?? alert.labels.alertname ?? '';

export class Engine {
  /** The seconds that each evaluation took, by group. */
  readonly timings = new Map<string, number[]>();
  /** Every wrong alert, pending ones too, and every failed rule, however briefly it showed. */
  readonly faults = new Set<string>();
  /** The seconds from its start until every planted stall was firing. */
  foundAfter?: number;
  private stalls: Alert[] = [];
  private readonly lastReadings = new Map<string, { mark: unknown; total: number }>();

  constructor(
    readonly server: Server,
    private readonly sessions: Map<string, Placed>,
  ) {}

  async poll(isTimed: boolean): Promise<void> {
    const { alerts } = await api<{ alerts: Alert[] | null }>(this.server, 'alerts');
    // The AgentHost alerts are about the real machine's load and disks, which nothing here plants.
    const judged = (alerts ?? []).filter((alert) => alert.state !== 'inactive' && !/^AgentHost/.test(nameOf(alert)));
    this.stalls = judged.filter((alert) => this.isPlanted(alert));
    for (const alert of judged.filter((alert) => !this.isPlanted(alert)))
      this.faults.add(`false ${nameOf(alert)} ${JSON.stringify(alert.labels)}`);
    if (this.missed().length === 0) this.foundAfter ??= this.server.child.seconds;

    const { groups } = await api<{ groups: Group[] }>(this.server, 'rules');
    for (const { name, lastError } of groups.flatMap(({ rules }) => rules))
      if (lastError) this.faults.add(`rule ${name} failed: ${lastError}`);
    for (const [group, seconds] of await this.newTimings(groups))
      if (isTimed) this.timings.set(group, [...(this.timings.get(group) ?? []), seconds]);
  }

  /** Whether every stall, passing or not, is at least pending. */
  hasSeenAll(): boolean {
    const seen = new Set(this.stalls.map(({ labels }) => labels.session));
    return [...this.sessions.values()].every(({ id, reason, resumes }) => !(reason || resumes) || seen.has(id));
  }

  /** The planted stalls that do not have exactly one firing alert, which names their reason. */
  missed(): Placed[] {
    const firing = this.stalls.filter(({ state }) => state === 'firing');
    return [...this.sessions.values()].filter(({ id, reason }) => {
      if (!reason) return false;
      const own = firing.filter(({ labels }) => labels.session === id);
      return own.length !== 1 || !own[0]?.annotations.description?.includes(`(${reason})`);
    });
  }

  /** The sessions that should resume, and still have an alert. */
  unresolved(): string[] {
    return [...new Set(this.stalls.map(({ labels }) => labels.session ?? ''))].filter(
      (id) => this.sessions.get(id)?.resumes,
    );
  }

  private isPlanted(alert: Alert): boolean {
    const session = this.sessions.get(alert.labels.session ?? '');
    if (nameOf(alert) !== 'AgentStalled' || !session || session.instance !== alert.labels.instance) return false;
    const neverCritical = session.reason === 'failed' || session.reason === 'unfinished_pr';
    return Boolean(session.reason || session.resumes) && !(neverCritical && alert.labels.severity === 'critical');
  }

  private async newTimings(groups: Group[]): Promise<[group: string, seconds: number][]> {
    const metrics = this.server.name === 'vmalert' ? await read(this.server, '/metrics') : undefined;
    return groups.flatMap(({ name, evaluationTime, lastEvaluation }): [string, number][] => {
      const last = this.lastReadings.get(name);
      const summary = (part: string): number =>
        seriesOf(metrics ?? '', `vmalert_iteration_duration_seconds_${part}`).find(([labels]) =>
          labels.includes(`group="${name}"`),
        )?.[1] ?? 0;
      const [count, total] = [summary('count'), summary('sum')];
      const mark = metrics ? count : lastEvaluation;
      this.lastReadings.set(name, { mark, total });
      if (!last || last.mark === mark) return [];
      return [[name, metrics ? (total - last.total) / (count - Number(last.mark)) : evaluationTime]];
    });
  }
}
