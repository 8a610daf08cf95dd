// Plays the stories against a clock. When one is over, a new session takes its seat.
import type { DecodedEvent } from '../../events/event.ts';
import { PROJECTS } from './cast.ts';
import { Chance } from './chance.ts';
import { PLOTS, type Plot } from './plots.ts';
import { Story } from './story.ts';

type Timed = DecodedEvent & { time: number };

interface Seat {
  number: number;
  round: number;
  /** What has yet to happen, oldest first. */
  ahead: Timed[];
}

const MINUTE_MS = 60_000;
const HOUR_MS = 3_600_000;
/** Shares no factor with the number of plots, so that a seat goes through them all. */
const PLOT_STRIDE = 5;

const QUOTAS = [
  { agent: 'claude-code', window: 'five_hour', lengthMs: 5 * HOUR_MS, goneAtStart: 0.7 },
  { agent: 'claude-code', window: 'seven_day', lengthMs: 168 * HOUR_MS, goneAtStart: 0.4 },
  { agent: 'codex', window: 'five_hour', lengthMs: 5 * HOUR_MS, goneAtStart: 0.25 },
];

function storyFor({ number, round }: Seat): Story {
  const { player, mode, tell } = PLOTS[(number + round * PLOT_STRIDE) % PLOTS.length] as Plot;
  const chance = new Chance(`${number} ${round}`);
  const story = new Story(player, PROJECTS[(number + round) % PROJECTS.length] as string, mode, chance);
  tell(story.launch());
  // Plain work between the dramas keeps most of the fleet healthy.
  story.begin().work(chance.between(300, 900)).finish().wait(chance.between(20, 120));
  story.say({ type: 'session_ended', outcome: 'completed' }).wait(30);
  // Ended sessions are listed for an hour, and would crowd out the rest.
  return story.say({ type: 'session_withdrawn' });
}

function timed({ beats }: Story, startsAt: number): Timed[] {
  return beats.map(({ at, event }) => ({ ...event, time: startsAt + at * 1000 }));
}

export class Fleet {
  private readonly seats: Seat[];
  private quotasDueAt: number;

  constructor(
    size: number,
    private readonly openedAt: number,
  ) {
    this.quotasDueAt = openedAt;
    this.seats = Array.from({ length: size }, (_, number) => {
      const seat: Seat = { number, round: 0, ahead: [] };
      const story = storyFor(seat);
      // Seats that repeat a plot are at another point of it, so that a large fleet does not move in step.
      const opensAt = number < PLOTS.length ? story.opensAt : story.chance.between(0, story.now - 1);
      return { ...seat, ahead: timed(story, openedAt - opensAt * 1000) };
    });
  }

  /** Everything that has happened since the last call. */
  eventsUntil(now: number): DecodedEvent[] {
    return [...this.seats.flatMap((seat) => this.play(seat, now)), ...this.quotas(now)];
  }

  private play(seat: Seat, now: number): Timed[] {
    const due: Timed[] = [];
    for (let next = seat.ahead[0]; next && next.time <= now; next = seat.ahead[0]) {
      due.push(next);
      seat.ahead.shift();
      if (seat.ahead.length > 0) continue;
      seat.round++;
      seat.ahead = timed(storyFor(seat), next.time);
    }
    return due;
  }

  /** Each window fills steadily, and is nearly used by the time that it resets. */
  private quotas(now: number): DecodedEvent[] {
    if (now < this.quotasDueAt) return [];
    this.quotasDueAt = now + MINUTE_MS;
    return QUOTAS.map(({ agent, window, lengthMs, goneAtStart }) => {
      const goneMs = Math.round(now - this.openedAt + goneAtStart * lengthMs) % lengthMs;
      const reading = { used_ratio: Math.round((96 * goneMs) / lengthMs) / 100, resets_at: now - goneMs + lengthMs };
      return { type: 'quota', agent, session: 'account', time: now, window, ...reading };
    });
  }
}
