// A fallback channel can be read before the fuller one, which then tells of the same work under other ids.
import type { TotalName } from './counters.ts';
import type { Head } from './head.ts';
import type { Session } from './session.ts';
import type { Tally } from './totals.ts';

// Turns are left to `provisionalEnds`: any channel may close a fallback's turn, and only a late end repeats one.
const REPEATED: ReadonlySet<TotalName> = new Set<TotalName>([
  'agent_tool_calls_total',
  'agent_tool_failures_total',
  'model_retries_total',
  'parked_spans_total',
  'parked_spans_woken_total',
]);

/** Notes what a fallback counts with no id, and takes as much off what the fuller channel counts later. */
export function tallyFor(tally: Tally, session: Session, event: Head): Tally {
  const isAhead = event.fallback === true && event.id === undefined && !session.fullyReported;
  const isCatchingUp = !event.fallback && session.countedAhead !== undefined;
  if (!isAhead && !isCatchingUp) return tally;
  return {
    observe: (name, labels, value) => tally.observe(name, labels, value),
    add(name, labels, amount = 1) {
      const ahead = session.countedAhead?.[name] ?? 0;
      const repeated = isAhead ? 0 : Math.min(ahead, amount);
      if (REPEATED.has(name)) {
        session.countedAhead = { ...session.countedAhead, [name]: isAhead ? ahead + amount : ahead - repeated };
      }
      tally.add(name, labels, amount - repeated);
    },
  };
}
