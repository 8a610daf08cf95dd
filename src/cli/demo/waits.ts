// The CI jobs and armed wakes of the simulated fleet. No event carries these, so they stand in for the probes.
import type { Session } from '../../fold/session.ts';
import type { Snapshot } from '../../metrics/snapshot.ts';
import type { CiReading } from '../../probes/github/ci.ts';
import { GB } from '../../wakes/findings.ts';
import type { ArmedWake } from '../../wakes/wakes.ts';

const MINUTE_MS = 60_000;
/** Every so often the runners catch up, and new runs begin to wait. */
const ROUND_MS = 25 * MINUTE_MS;
const ELAPSED_AT_START_MS = 9 * MINUTE_MS;
const REPO = 'acme/storefront';

function ciReading(run: number, since: number, now: number): CiReading {
  const where = (id: number) => ({ repo: REPO, run: id, url: `https://github.example/${REPO}/actions/runs/${id}` });
  return {
    readAt: now,
    isStale: false,
    jobs: [
      { ...where(run), id: run * 10, name: 'e2e (macos)', state: 'queued', queuedAt: since },
      { ...where(run), id: run * 10 + 1, name: 'deploy-preview', state: 'waiting', queuedAt: since },
    ],
    held: [where(run + 1)],
  };
}

/** A `condition` park is a session's side of a wake. */
function wakesOf({ agent, id, parks }: Session): ArmedWake[] {
  return parks
    .filter((park) => park.kind === 'condition')
    .map((park) => ({
      id: `load-${id.slice(0, 8)}`,
      condition: { kind: 'load', below: 8, for_seconds: 300 },
      armedAt: park.startedAt,
      timeoutMs: park.allowedMs ?? ROUND_MS,
      caller: { agent, session: id },
    }));
}

export function simulatedWaits(sessions: Session[], openedAt: number, now: number): Pick<Snapshot, 'ci' | 'wakes'> {
  const firstRoundAt = openedAt - ELAPSED_AT_START_MS;
  const round = Math.floor((now - firstRoundAt) / ROUND_MS);
  const armed = { armedAt: firstRoundAt + round * ROUND_MS, timeoutMs: 30 * MINUTE_MS };
  const run = 7300 + 2 * round;
  const ci = ciReading(run, armed.armedAt, now);
  const freeBytes = (60 - (now - armed.armedAt) / MINUTE_MS) * GB;
  const scripts: ArmedWake[] = [
    {
      ...armed,
      id: `ci-${run}`,
      condition: { kind: 'ci', repo: REPO, run, queued_seconds: ROUND_MS / 1000 },
      ci: { ...ci, held: [] },
    },
    {
      ...armed,
      id: `disk-${run}`,
      condition: { kind: 'disk', below_gb: 20, path: '/builds' },
      disk: { mount: '/builds', freeBytes, sizeBytes: 500 * GB },
    },
  ];
  return { ci: [ci], wakes: [...sessions.flatMap(wakesOf), ...scripts] };
}
