// Turns a request into a condition that can be waited for, or refuses it at once.
import { reasonOf } from '../base/errors.ts';
import type { Session } from '../fold/session.ts';
import { type CiSource, type CiTarget, isOpen, targetOf, UnknownTarget } from '../probes/github/ci.ts';
import { type HostFacts, readDisk } from '../probes/host/host.ts';
import { endedCi, firingAlert, lowDisk, quietLoad, stuckCi, wasQuiet } from './findings.ts';
import type { Prometheus } from './prometheus.ts';
import { WakeRefused, type WakeRequest } from './request.ts';
import { alertOf, type Condition, type ConditionOf, type Result, targetName } from './wake.ts';

/** What wakes can look at. */
export interface WakeInputs {
  prometheus?: Prometheus;
  ci?: CiSource;
  load(): HostFacts['load'];
}

function requireCi({ ci }: WakeInputs): CiSource {
  if (ci) return ci;
  throw new WakeRefused('GitHub is not configured. Add a "github:" section to the collector\'s --config file.', 409);
}

function ciTarget(
  { repo, pr, run }: Extract<WakeRequest, { kind: 'ci' }>,
  session: Session | undefined,
  inputs: WakeInputs,
): CiTarget {
  const bound = session?.pulls
    .toSorted((a, b) => Number(isOpen(a)) - Number(isOpen(b)))
    .map((pull) => targetOf(pull, requireCi(inputs).host))
    .findLast((target) => target && (repo === undefined || target.repo.toLowerCase() === repo.toLowerCase()));
  if (pr === undefined && run === undefined) {
    if (bound) return bound;
    throw new WakeRefused('No pull request is bound to the calling session. Give --repo with --pr or --run.');
  }
  const named = repo ?? bound?.repo;
  if (named === undefined)
    throw new WakeRefused('--repo: missing, and no pull request is bound to the calling session.');
  return pr === undefined ? { repo: named, run: run as number } : { repo: named, pr };
}

export function conditionOf(request: WakeRequest, session: Session | undefined, inputs: WakeInputs): Condition {
  switch (request.kind) {
    case 'load':
      return { kind: 'load', below: request.below, for_seconds: request.for_seconds };
    case 'disk':
      return { kind: 'disk', below_gb: request.below_gb, path: request.path };
    case 'ci':
      return { kind: 'ci', queued_seconds: request.queued_seconds, ...ciTarget(request, session, inputs) };
    case 'alert':
      return { kind: 'alert', name: request.name, labels: request.labels };
  }
}

function unreachable(error: unknown): never {
  throw new WakeRefused(`The collector ${reasonOf(error)}. Check its --prometheus-url.`, 502);
}

async function requireRule(prometheus: Prometheus | undefined, condition: Condition): Promise<Prometheus> {
  if (!prometheus) {
    throw new WakeRefused(
      'Prometheus decides wakes, and none is configured. Start the collector with --prometheus-url.',
      409,
    );
  }
  const name = alertOf(condition);
  if ((await prometheus.alertNames().catch(unreachable)).has(name)) return prometheus;
  const remedy = condition.kind === 'alert' ? 'Check the name' : 'Add alerts/wakes.yml to its rule_files';
  throw new WakeRefused(
    `The rule ${name} is not loaded in Prometheus at ${prometheus.url}. ${remedy}, or check the collector's --prometheus-url.`,
    409,
  );
}

async function checkCiNow(ci: CiSource, condition: ConditionOf<'ci'>, now: number) {
  try {
    const reading = await ci.read(condition);
    return endedCi(condition, reading) ?? stuckCi(condition, reading, now);
  } catch (error) {
    const flag = condition.pr === undefined ? '--run' : '--pr';
    if (error instanceof UnknownTarget)
      throw new WakeRefused(`${flag}: GitHub knows no ${targetName(condition)}.`, 404);
    throw new WakeRefused(`Could not tell how ${targetName(condition)} stands: ${reasonOf(error)}.`, 502);
  }
}

/** Throws `WakeRefused` if it could never fire. Resolves to a result if there is no need to wait. */
export async function admit(condition: Condition, inputs: WakeInputs, now: number): Promise<Result | undefined> {
  const load = inputs.load();
  if (condition.kind === 'load' && !load)
    throw new WakeRefused('wait load: this host has no load average, as on Windows.');
  const prometheus = await requireRule(inputs.prometheus, condition);
  switch (condition.kind) {
    case 'load':
      return wasQuiet(condition, load) ? quietLoad(condition, load) : undefined;
    case 'disk':
      return lowDisk(
        condition,
        await readDisk(condition.path).catch((error) => {
          throw new WakeRefused(`--path: the collector cannot read ${condition.path}: ${reasonOf(error)}.`);
        }),
      );
    case 'ci':
      return checkCiNow(requireCi(inputs), condition, now);
    case 'alert':
      return firingAlert(condition, await prometheus.firing().catch(unreachable));
  }
}
