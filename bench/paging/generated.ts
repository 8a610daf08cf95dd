import { Random } from '../support/random.ts';
import { HANGS } from './hangs.ts';
import { HEALTHY } from './healthy.ts';
import { LIMITS } from './limits.ts';
import type { Timeline } from './timeline.ts';

export const DEFAULT_SEED = 1;
const VARIATIONS = 5;

/** Every scenario, acted out several times by each agent that can. */
export function generatedTimelines(seed: number): Timeline[] {
  const random = new Random(seed);
  return [...HEALTHY, ...HANGS, ...LIMITS].flatMap((scenario) =>
    scenario.plays.flatMap((play) =>
      Array.from({ length: VARIATIONS }, (_, index) => {
        const { format, writes, endAt, truth } = play(random);
        const { kind } = scenario;
        const isKnownLimit = LIMITS.includes(scenario);
        return { kind, name: `${kind} (${format} ${index + 1})`, format, isKnownLimit, writes, endAt, truth };
      }),
    ),
  );
}
