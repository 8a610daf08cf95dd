import { startCollector, testClock } from '../support/collector.ts';
import { startGitHub } from '../support/github.ts';

export const MINUTE = 60_000;
export const repo = 'acme/app';
export const QUEUED = 'agent_ci_job_queued_timestamp_seconds';
export const SEEN = 'agent_ci_job_seen_timestamp_seconds';
export const HELD = 'agent_ci_run_awaiting_approval';

/** A collector and a stand-in, on a clock that only `poll` moves. */
export async function watching({ github = {}, standIn = {}, ...options } = {}) {
  const gh = options.gh ?? (await startGitHub(standIn));
  const clock = options.clock ?? testClock();
  const config = { github: { ...gh.config, poll_interval: '2m', ...github } };
  const running = await startCollector({ ...options, clock, config });
  const runDue = () => running.collector.probes.run(clock());
  await runDue();
  return {
    ...running,
    gh,
    clock,
    ci: running.collector.ci,
    /** Lets time pass, and returns the status of each request that was then made. */
    async poll(minutes = 2) {
      await runDue();
      const before = gh.requests.length;
      clock.advance(minutes * MINUTE);
      await runDue();
      return gh.requests.slice(before).map((request) => request.status);
    },
    link: (url, session = 's') => running.post([{ type: 'pull_request', session, url }]),
    async status(id = 's') {
      const { status, stall_reason } = await running.session(id);
      return stall_reason ?? status;
    },
    success: async () => (await running.metrics()).value('agent_exporter_probe_success', { probe: 'github' }),
  };
}
