import { statfsSync } from 'node:fs';
import { homedir } from 'node:os';
import { expect, it } from 'vitest';
import { blockSize } from '../../src/probes/host/block-size.ts';
import { readDisk } from '../../src/probes/host/disks.ts';
import { hostHas } from '../support/host.ts';

it.runIf(hostHas('Linux', process.platform === 'linux'))(
  "the system's df gives the unit behind a transfer size",
  async () => {
    const stats = { ...statfsSync(homedir()), bsize: 1024 * 1024, frsize: undefined };
    const unit = await blockSize(homedir(), { point: '/', device: '0:44', type: 'virtiofs', local: false }, stats);
    expect((unit * stats.blocks) / (await readDisk(homedir())).sizeBytes).toBeCloseTo(1);
  },
);
