import { labelValue } from '../fold/labels.ts';
import { type Gauge, gauge } from './gauge.ts';

function perDisk(name: string, help: string, field: 'freeBytes' | 'sizeBytes'): Gauge {
  return gauge(name, help, ['mount'], ({ host }) => host?.disks.map((d) => [d[field], labelValue(d.mount)]) ?? []);
}

export const HOST_GAUGES: readonly Gauge[] = [
  ...[1, 5, 15].map((minutes, i) =>
    gauge(`agent_host_load${minutes}`, `The ${minutes}-minute load average. Absent on Windows.`, [], ({ host }) => [
      [host?.load?.[i]],
    ]),
  ),
  gauge('agent_host_cpus', 'Logical CPUs.', [], ({ host }) => [[host?.cpus]]),
  gauge('agent_host_memory_available_bytes', 'Memory that programs can still take.', [], ({ host }) => [
    [host?.memoryAvailableBytes],
  ]),
  perDisk('agent_host_disk_free_bytes', 'Space that an ordinary user can still write.', 'freeBytes'),
  perDisk('agent_host_disk_size_bytes', 'The size of a volume.', 'sizeBytes'),
];
