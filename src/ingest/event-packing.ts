// Events in a form that crosses threads several times faster than objects or JSON do.
// Events are flat, come in few layouts of keys, and mostly repeat the values of the last one of their layout.
import type { DecodedEvent } from '../events/event.ts';
import { type ObjectMaker, objectMaker } from './object-maker.ts';

export interface PackedEvents {
  /** The keys of the layouts that are used here for the first time. Layouts are numbered in that order. */
  newLayouts: string[][];
  /** For each event the number of its layout, and then a code for each value. */
  codes: Uint16Array;
  numbers: Float64Array;
  others: unknown[];
}

const SAME = 0;
const NUMBER = 1;
const OTHER = 2;
/** Native events may have any set of keys. Past this many layouts, an event is sent as it is, under this number. */
const MAX_LAYOUTS = 256;

interface Layout {
  number: number;
  keys: string[];
  last: unknown[];
}

function hasKeys(event: DecodedEvent, keys: readonly string[]): boolean {
  let count = 0;
  for (const key in event) if (key !== keys[count++]) return false;
  return count === keys.length;
}

/** Remembers what it has sent, so one `EventUnpacker` must be given all that it packs, in order. */
export class EventPacker {
  private readonly byType = new Map<string, Layout[]>();
  private layoutCount = 0;

  pack(events: readonly DecodedEvent[]): PackedEvents {
    const newLayouts: string[][] = [];
    const codes: number[] = [];
    const numbers: number[] = [];
    const others: unknown[] = [];
    for (const event of events) {
      const layout = this.layoutOf(event, newLayouts);
      codes.push(layout?.number ?? MAX_LAYOUTS);
      if (!layout) {
        others.push(event);
        continue;
      }
      const { last } = layout;
      let place = 0;
      for (const key in event) {
        const value: unknown = event[key as keyof DecodedEvent];
        if (value === last[place]) {
          codes.push(SAME);
        } else if (typeof value === 'number') {
          codes.push(NUMBER);
          numbers.push(value);
        } else {
          codes.push(OTHER);
          others.push(value);
        }
        last[place++] = value;
      }
    }
    return { newLayouts, codes: new Uint16Array(codes), numbers: new Float64Array(numbers), others };
  }

  private layoutOf(event: DecodedEvent, newLayouts: string[][]): Layout | undefined {
    const layouts = this.byType.get(event.type) ?? [];
    for (const layout of layouts) if (hasKeys(event, layout.keys)) return layout;
    if (this.layoutCount === MAX_LAYOUTS) return undefined;
    const keys = Object.keys(event);
    const layout = { number: this.layoutCount++, keys, last: keys.map(() => undefined) };
    this.byType.set(event.type, [...layouts, layout]);
    newLayouts.push(keys);
    return layout;
  }
}

export class EventUnpacker {
  private readonly layouts: { count: number; last: unknown[]; make: ObjectMaker }[] = [];

  unpack({ newLayouts, codes, numbers, others }: PackedEvents): DecodedEvent[] {
    for (const keys of newLayouts) {
      // Intake adds these two to every event, which is cheaper if they have a place already.
      const all = [...new Set([...keys, 'agent', 'time'])];
      this.layouts.push({ count: keys.length, last: all.map(() => undefined), make: objectMaker(all) });
    }
    const events: DecodedEvent[] = [];
    let nextNumber = 0;
    let nextOther = 0;
    for (let at = 0; at < codes.length; ) {
      const layout = this.layouts[codes[at++] as number];
      if (!layout) {
        events.push(others[nextOther++] as DecodedEvent);
        continue;
      }
      const { count, last, make } = layout;
      for (let place = 0; place < count; place++) {
        const code = codes[at++];
        if (code !== SAME) last[place] = code === NUMBER ? numbers[nextNumber++] : others[nextOther++];
      }
      events.push(make(last) as DecodedEvent);
    }
    return events;
  }
}
