import { Child, CLI, type Place } from './processes.ts';

/** The built `serve` command on a free port. Its state is under its home. */
export class Served extends Child {
  constructor(place?: Place, flags: string[] = []) {
    super(process.execPath, [CLI, 'serve', '--listen', '127.0.0.1:0', ...flags], place);
  }

  url(): Promise<string> {
    return this.printed(/http:\S+(?=\n)/);
  }

  /** Returns the seconds since it was started. */
  async ready(): Promise<number> {
    await this.printed(/^Ready/m);
    return this.seconds;
  }

  scrape(): Promise<string> {
    return this.request('/metrics');
  }

  async post(body: string): Promise<number> {
    const headers = { 'Content-Type': 'application/x-ndjson' };
    return JSON.parse(await this.request('/api/v1/events', { method: 'POST', headers, body })).accepted;
  }

  private async request(path: string, init?: RequestInit): Promise<string> {
    const response = await fetch((await this.url()) + path, init);
    const text = await response.text();
    if (!response.ok) throw new Error(`${path} answered ${response.status}: ${text}`);
    return text;
  }
}
