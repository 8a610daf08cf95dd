// Every metric, by section of the reference. Counters are declared beside the fold that keeps them.
import { EXPORTER_GAUGES } from './exporter-gauges.ts';
import { CI_GAUGES, HOST_GAUGES } from './probe-gauges.ts';
import { SESSION_GAUGES } from './session-gauges.ts';
import type { Gauge } from './snapshot.ts';
import { WAKE_GAUGES } from './wake-gauges.ts';

export { TOTALS } from '../fold/counters.ts';

export const GAUGE_SECTIONS: Readonly<Record<string, readonly Gauge[]>> = {
  Sessions: SESSION_GAUGES,
  Host: HOST_GAUGES,
  CI: CI_GAUGES,
  Wakes: WAKE_GAUGES,
  'The collector': EXPORTER_GAUGES,
};

export const GAUGES: readonly Gauge[] = Object.values(GAUGE_SECTIONS).flat();
