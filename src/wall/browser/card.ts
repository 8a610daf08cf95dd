import type { SessionView } from '../../fold/view.ts';
import { compact, costText, describe, NEARLY_FULL } from '../describe.ts';
import { fromTemplate, mark, part, show, write, writePhrases } from './dom.ts';

const PARTS = ['project', 'agent', 'headline', 'output', 'advice', 'meter', 'fill', 'context', 'cost'] as const;
const MORE_PARTS = ['facts', 'pull', 'actions', 'runbook', 'dismiss'] as const;

function contextText({ context_tokens: used, context_window_tokens: window }: SessionView): string {
  if (used === undefined) return 'context unknown';
  if (window === undefined) return `${compact.format(used)} tokens`;
  return `${Math.round((100 * used) / window)}% of ${compact.format(window)}`;
}

/** UUIDs are told apart by their start, except those that begin with a time, so both ends are shown. */
function shortId(id: string): string {
  return id.length <= 20 ? id : `${id.slice(0, 6)}…${id.slice(-3)}`;
}

export class Card {
  readonly element = fromTemplate('card');
  private readonly parts = Object.fromEntries(
    [...PARTS, ...MORE_PARTS].map((name) => [name, part(this.element, `.${name}`)]),
  ) as Record<(typeof PARTS | typeof MORE_PARTS)[number], HTMLElement>;

  constructor(onDismiss: () => void) {
    this.parts.dismiss.addEventListener('click', onDismiss);
  }

  update(session: SessionView, now: number): void {
    const { parts, element } = this;
    const { id, agent, project, model, mode, status, context_ratio: ratio } = session;
    const { headline, output, advice } = describe(session, now);
    mark(element, 'data-session', id);
    mark(element, 'data-waiting', String(/^(?:parked|wakes? |limit |in the background)/.test(headline)));
    write(parts.project, project === 'unknown' ? shortId(id) : project);
    write(parts.agent, agent);
    writePhrases(parts.headline, headline);
    write(parts.output, output);
    mark(parts.output, 'title', output ?? '');
    write(parts.advice, advice);
    // A request that the agent reported ends with its answer. One with a cause may have nothing to answer.
    show(parts.actions, status === 'stalled' || (status === 'needs_input' && session.cause !== undefined));
    mark(parts.runbook, 'href', `runbooks/${status === 'needs_input' ? 'AgentNeedsInput' : 'AgentStalled'}`);

    show(parts.meter, ratio !== undefined);
    const percent = Math.min(100, Math.round((ratio ?? 0) * 100));
    if (parts.meter.ariaValueNow !== String(percent)) parts.fill.style.width = `${percent}%`;
    mark(parts.meter, 'aria-valuenow', String(percent));
    mark(element, 'data-full', String((ratio ?? 0) >= NEARLY_FULL));
    write(parts.context, contextText(session));
    write(parts.cost, costText([session]));
    const facts = [project === 'unknown' ? project : shortId(id), mode === 'headless' ? mode : 'unknown', model];
    write(parts.facts, facts.filter((fact) => fact !== 'unknown').join(' · '));
    mark(parts.facts, 'title', id);

    const pull = session.pull_requests.findLast(({ url, number }) => number && /^https?:\/\//.test(url));
    write(parts.pull, pull && `#${pull.number}`);
    if (pull) mark(parts.pull, 'href', pull.url);
  }
}
