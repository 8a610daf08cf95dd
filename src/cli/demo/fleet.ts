// Sends each session's scripted events as they come due. When a script ends, a new session takes its slot.
import type { DecodedEvent } from '../../events/event.ts';
import { PROJECTS, Random, TASKS, type Task } from './samples.ts';
import { SCENARIOS, type Scenario } from './scenarios.ts';
import { Script } from './script.ts';

type Timed = DecodedEvent & { time: number };

interface Slot {
  number: number;
  round: number;
  /** What has yet to happen, oldest first. */
  upcoming: Timed[];
}

const MINUTE_MS = 60_000;
const HOUR_MS = 3_600_000;
/** Shares no factor with the number of scenarios, so that a slot goes through them all. */
const SCENARIO_STRIDE = 5;

const QUOTAS = [
  { agent: 'claude-code', window: 'five_hour', lengthMs: 5 * HOUR_MS, elapsedAtStart: 0.7 },
  { agent: 'claude-code', window: 'seven_day', lengthMs: 168 * HOUR_MS, elapsedAtStart: 0.4 },
  { agent: 'codex', window: 'five_hour', lengthMs: 5 * HOUR_MS, elapsedAtStart: 0.25 },
];

function scriptFor({ number, round }: Slot): Script {
  const { profile, mode, write } = SCENARIOS[(number + round * SCENARIO_STRIDE) % SCENARIOS.length] as Scenario;
  const random = new Random(`${number} ${round}`);
  const project = PROJECTS[(number + round) % PROJECTS.length] as string;
  const script = new Script(profile, project, TASKS[(number + round) % TASKS.length] as Task, mode, random);
  write(script.launch());
  // Ordinary work after each scenario keeps most of the fleet healthy.
  script.begin().work(random.between(300, 900)).finish().wait(random.between(20, 120));
  script.emit({ type: 'session_ended', outcome: 'completed' }).wait(30);
  // Ended sessions are listed for an hour, and would crowd out the rest.
  return script.emit({ type: 'session_withdrawn' });
}

function timed({ steps }: Script, startsAt: number): Timed[] {
  return steps.map(({ at, event }) => ({ ...event, time: startsAt + at * 1000 }));
}

export class Fleet {
  private readonly slots: Slot[];
  private quotasDueAt: number;

  constructor(
    size: number,
    private readonly openedAt: number,
  ) {
    this.quotasDueAt = openedAt;
    this.slots = Array.from({ length: size }, (_, number) => {
      const slot: Slot = { number, round: 0, upcoming: [] };
      const script = scriptFor(slot);
      // Slots that repeat a scenario are at another point of it, so that a large fleet does not move in step.
      const opensAt = number < SCENARIOS.length ? script.opensAt : script.random.between(0, script.now - 1);
      return { ...slot, upcoming: timed(script, openedAt - opensAt * 1000) };
    });
  }

  /** Everything that has happened since the last call. */
  eventsUntil(now: number): DecodedEvent[] {
    return [...this.slots.flatMap((slot) => this.play(slot, now)), ...this.quotas(now)];
  }

  private play(slot: Slot, now: number): Timed[] {
    const due: Timed[] = [];
    for (let next = slot.upcoming[0]; next && next.time <= now; next = slot.upcoming[0]) {
      due.push(next);
      slot.upcoming.shift();
      if (slot.upcoming.length > 0) continue;
      slot.round++;
      slot.upcoming = timed(scriptFor(slot), next.time);
    }
    return due;
  }

  /** Each window fills steadily, and is nearly used by the time that it resets. */
  private quotas(now: number): DecodedEvent[] {
    if (now < this.quotasDueAt) return [];
    this.quotasDueAt = now + MINUTE_MS;
    return QUOTAS.map(({ agent, window, lengthMs, elapsedAtStart }) => {
      const elapsedMs = Math.round(now - this.openedAt + elapsedAtStart * lengthMs) % lengthMs;
      const reading = {
        used_ratio: Math.round((96 * elapsedMs) / lengthMs) / 100,
        resets_at: now - elapsedMs + lengthMs,
      };
      return { type: 'quota', agent, session: 'account', time: now, window, ...reading };
    });
  }
}
