import { FORMATS } from '../agents/index.ts';
import { UserError } from '../base/errors.ts';
import { replay } from '../collector/replay/replay.ts';
import { loadConfig } from '../config/load.ts';
import { suggest } from '../config/values.ts';
import { parseTime } from '../events/time.ts';
import { loadPriceList } from '../prices/price-list.ts';
import { reportDamage } from './kit/history.ts';
import { Progress } from './kit/progress.ts';

interface ReplayFlags {
  json?: boolean;
  at?: string;
  format?: string;
  config?: string;
}

export async function replayCommand(paths: string[], flags: ReplayFlags): Promise<void> {
  const { format } = flags;
  if (format !== undefined && !FORMATS.includes(format)) {
    throw new UserError(`--format: unknown format "${format}". ${suggest(format, FORMATS)}`);
  }
  const at = parseTime(flags.at);
  if (flags.at !== undefined && at === undefined) {
    throw new UserError('--at: expected ISO 8601, such as 2026-05-04T12:00:00Z, or epoch seconds or milliseconds.');
  }
  const config = loadConfig(flags.config, {});
  const progress = new Progress('Replaying');
  const onProgress = progress.update.bind(progress);
  const replaying = replay(paths, { config, format, at, onDamage: reportDamage, onProgress });
  // These load while a thread starts to read.
  loadPriceList();
  const text = flags.json ? undefined : import('../metrics/text.ts');
  const { snapshot } = await replaying.finally(() => progress.clear());
  if (text) process.stdout.write((await text).prometheusText(snapshot));
  else process.stdout.write(`${JSON.stringify({ sessions: snapshot.sessions })}\n`);
}
