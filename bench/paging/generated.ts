import { Random } from '../support/random.ts';
import { HANGS } from './hangs.ts';
import { HEALTHY } from './healthy.ts';
import type { Timeline } from './timeline.ts';

export const DEFAULT_SEED = 1;
const VARIATIONS = 5;

/** Every scenario, acted out several times by each agent that can. */
export function generatedTimelines(seed: number): Timeline[] {
  const random = new Random(seed);
  return [...HEALTHY, ...HANGS].flatMap((scenario) =>
    scenario.plays.flatMap((play) =>
      Array.from({ length: VARIATIONS }, (_, index) => {
        const actor = play(random);
        const { format, writes, endAt, truth } = actor;
        const { kind } = scenario;
        return { kind, name: `${kind} (${actor.constructor.name} ${index + 1})`, format, writes, endAt, truth };
      }),
    ),
  );
}
