// The few things that the collector, `doctor` and `backfill` ask of Prometheus' HTTP API.
import { unescape as percentDecoded } from 'node:querystring';
import { reasonOf } from '../base/errors.ts';

export interface FiringAlert {
  labels: Record<string, string>;
  annotations?: Record<string, string>;
}

export interface Target {
  labels: Record<string, string>;
  health: 'up' | 'down' | 'unknown';
  lastError: string;
}

interface Sample {
  metric: Record<string, string>;
  value: [time: number, value: string];
}

interface Range {
  metric: Sample['metric'];
  values: Sample['value'][];
}

const TIMEOUT_MS = 5000;

export class Prometheus {
  /** With no credentials, so that it can be shown. */
  readonly url: string;
  private readonly headers: Record<string, string> = {};

  constructor(address: string) {
    const { origin, pathname, username, password } = new URL(address);
    this.url = origin + pathname.replace(/\/+$/, '');
    const credentials = Buffer.from(percentDecoded(`${username}:${password}`)).toString('base64');
    if (username !== '') this.headers.Authorization = `Basic ${credentials}`;
  }

  async firing(): Promise<FiringAlert[]> {
    const { alerts } = await this.get<{ alerts: (FiringAlert & { state: string })[] | null }>('alerts');
    return (alerts ?? []).filter((alert) => alert.state === 'firing');
  }

  /** The names of the alerting rules that it has loaded. */
  async alertNames(): Promise<Set<string>> {
    const { groups } = await this.get<{ groups: { rules: { name: string }[] }[] | null }>('rules?type=alert');
    return new Set(groups?.flatMap((group) => group.rules.map((rule) => rule.name)));
  }

  async hasAlertmanager(): Promise<boolean> {
    const { activeAlertmanagers } = await this.get<{ activeAlertmanagers: unknown[] | null }>('alertmanagers');
    return (activeAlertmanagers ?? []).length > 0;
  }

  async targets(): Promise<Target[]> {
    return (await this.get<{ activeTargets: Target[] | null }>('targets?state=active')).activeTargets ?? [];
  }

  async query(expression: string): Promise<Sample[]> {
    return (await this.get<{ result: Sample[] | null }>(`query?query=${encodeURIComponent(expression)}`)).result ?? [];
  }

  /** For an expression that ends in a range. */
  async ranges(expression: string): Promise<Range[]> {
    return (await this.get<{ result: Range[] | null }>(`query?query=${encodeURIComponent(expression)}`)).result ?? [];
  }

  private async get<Data>(route: string): Promise<Data> {
    try {
      const signal = AbortSignal.timeout(TIMEOUT_MS);
      const response = await fetch(`${this.url}/api/v1/${route}`, { headers: this.headers, signal });
      const body = (await response.json().catch(() => undefined)) as { data?: Data } | undefined;
      if (!response.ok || !body?.data) throw new Error(`status ${response.status}, and not an answer of its API`);
      return body.data;
    } catch (error) {
      throw new Error(`cannot ask Prometheus at ${this.url} (${reasonOf(error)})`);
    }
  }
}
