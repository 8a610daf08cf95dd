// Checks of this host's files: the agents' logs, and the state folder.
import { accessSync, constants, existsSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { reasonOf } from '../../base/errors.ts';
import { NAME } from '../../base/package.ts';
import { abbreviate } from '../../base/paths.ts';
import { stateDirOf } from '../../config/runtime.ts';
import { isServer } from '../../config/values.ts';
import { UNKNOWN } from '../../fold/labels.ts';
import { lossesIn } from '../../ingest/audit.ts';
import type { Root } from '../../ingest/files/finder.ts';
import { readDisk } from '../../probes/host/host.ts';
import { elapsed } from '../../wall/describe.ts';
import { counted } from '../kit/terminal.ts';
import { fault, listed, note, ok, type Remark, type Setting, warning } from './finding.ts';
import { type Lines, RECENT_DAYS, type Scan } from './scan.ts';

const placeOf = ({ format = UNKNOWN, name }: Root): string => `${format} in ${name}`;

export function checkAgents({ roots, files, unreadable }: Scan, { config, home, now }: Setting): Remark[] {
  const remarks: Remark[] = [];
  const empty = new Set<string>();
  for (const [place, root] of new Map(roots.map((each) => [placeOf(each), each]))) {
    const own = files.filter((file) => placeOf(file.root) === place);
    const newest = own.reduce((latest, { modified }) => Math.max(latest, modified), 0);
    if (own.length > 0) {
      remarks.push(ok(`${place}: ${counted(own.length, 'file')}, last written ${elapsed((now - newest) / 1000)} ago.`));
    } else if (config.sources.some(({ path }) => path === root.name)) {
      if (unreadable.has(root.name)) continue;
      const cause = existsSync(root.name) ? 'holds no log' : 'matches nothing yet';
      remarks.push(warning(`The source ${root.name} ${cause}.`, 'Check its path under "sources:" in the config file.'));
    } else {
      empty.add(root.name);
    }
  }
  const looked = empty.size > 0 ? ` in ${[...empty].join(', ')}` : '';
  if (files.length === 0 && !config.sources.some(isServer)) {
    const fix = `Start an agent as this user, or name its logs under "sources:". To look around first: ${NAME} demo`;
    remarks.push(warning(`Found no agent's files${looked}.`, fix));
  } else if (empty.size > 0) {
    remarks.push(note(`Nothing${looked}.`));
  }
  if (unreadable.size > 0) {
    const paths = listed([...unreadable].map(([path, cause]) => `${abbreviate(path, home)} (${cause})`));
    const fix =
      "Run the collector as the agents' user, or let its user read these. Leave what is no plain, gzip or zstd file out of the sources. For a database with a schema that is not known, upgrade.";
    remarks.push(fault(`Cannot read ${paths}.`, fix));
  }
  return remarks;
}

const LOSSES = {
  lines: 'Its lines are mostly damaged.',
  usage: 'The usage of its model calls is missing.',
  turns: 'The starts or ends of its turns are missing.',
  format: "Its files hold another agent's records.",
};

function judgeLines(format: string, counts: Lines, { config }: Setting): Remark {
  const { lines, badLines, unknownRecords, damagedAt, unknownIn } = counts;
  const skipped = badLines + unknownRecords;
  const read = `${counted(lines, 'line')} in files of the last ${RECENT_DAYS} days`;
  const { blind } = config.alerts;
  const losses = new Set([...lossesIn(counts, blind), ...lossesIn(counts.latest, blind)]);
  if (skipped === 0 && losses.size === 0) return ok(`${format}: understood all ${read}.`);
  const kinds = [
    badLines > 0 && `${badLines} damaged${damagedAt ? `, first at ${damagedAt}` : ''}`,
    unknownRecords > 0 && `${unknownRecords} of an unknown type, first in ${unknownIn}`,
  ];
  const message =
    skipped === 0
      ? `${format}: read ${read}.`
      : `${format}: skipped ${skipped} of ${read}: ${kinds.filter(Boolean).join('; ')}.`;
  if (losses.size > 0) {
    const upgrade = `Check that the files are in this format, then upgrade ${NAME}. If it lasts, report the agent's version.`;
    return fault([message, ...[...losses].map((loss) => LOSSES[loss])].join(' '), upgrade);
  }
  if (unknownRecords === lines)
    return warning(message, 'None was understood. Check that these are the files of an agent.');
  if (badLines === 0) return note(message, 'New types of record do no harm while usage and turns are still read.');
  return warning(message, `A few do no harm, as after a crash. If the number grows, upgrade ${NAME}.`);
}

export function checkLines({ byFormat }: Scan, setting: Setting): Remark[] {
  return [...byFormat].flatMap(([format, counts]) => (counts.lines > 0 ? judgeLines(format, counts, setting) : []));
}

/** `elsewhere` are the unpriced models that the running collector has met, posted events included. */
export function checkPrices({ unpricedModels, hasCalls }: Scan, elsewhere: string[]): Remark[] {
  const models = new Set([...unpricedModels, ...elsewhere]);
  const remarks: Remark[] = [];
  if (models.delete(UNKNOWN)) {
    remarks.push(
      note(
        'Some calls name no model, so their cost is unknown.',
        'Give "run" a --model. In your own events, send "model" or "cost_usd".',
      ),
    );
  }
  const [first] = models;
  if (first !== undefined) {
    const example = `models: {${JSON.stringify(first)}: {input: N, output: N, cache_read: N, cache_write: N}}`;
    const fix = `Set "refresh_prices: true" in the config file, or give dollars per million tokens: ${example}`;
    remarks.push(warning(`Calls to ${listed([...models])} are unpriced, and missing from the cost.`, fix));
  }
  return remarks.length === 0 && hasCalls ? [ok('Every recent call has a price.')] : remarks;
}

const LOW_BYTES = 100e6;
const ELSEWHERE = 'give another as "state_dir:" in the config file';

/** Whether a collector could keep its state, judged without writing anything. */
export async function checkState(setting: Setting): Promise<Remark[]> {
  const folder = stateDirOf(setting);
  const name = abbreviate(folder, setting.home);
  let nearest = folder;
  while (!existsSync(nearest) && nearest !== dirname(nearest)) nearest = dirname(nearest);
  try {
    if (!statSync(nearest).isDirectory()) throw new Error(`${nearest} is not a folder`);
    accessSync(nearest, constants.W_OK | constants.X_OK);
  } catch (error) {
    return [fault(`Cannot write to ${name}: ${reasonOf(error)}.`, `Make it a folder of this user's, or ${ELSEWHERE}.`)];
  }
  const free = (await readDisk(nearest).catch(() => undefined))?.freeBytes;
  if (free !== undefined && free < LOW_BYTES) {
    return [warning(`${name} has only ${Math.floor(free / 1e6)} MB free.`, `Free some space, or ${ELSEWHERE}.`)];
  }
  return [ok(nearest === folder ? `${name} is writable.` : `${name} will be made at the first start.`)];
}
