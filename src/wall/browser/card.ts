import type { SessionView } from '../../fold/view.ts';
import { compact, costText, describe, NEARLY_FULL, nameOf, ownerOf, paneOf } from '../describe.ts';
import { alertOf, needOf } from '../needs.ts';
import { pageOf } from './client.ts';
import { offerCopy } from './copy.ts';
import { fromTemplate, mark, part, show, write, writePhrases } from './dom.ts';

const NAMES = ['open', 'project', 'task', 'agent', 'owner', 'branch', 'folder', 'pane', 'id', 'facts'] as const;
const STATE = ['headline', 'output', 'advice', 'meter', 'fill', 'context', 'cost', 'pull'] as const;
const ACTIONS = ['actions', 'runbook', 'copy', 'resume', 'dismiss'] as const;

function contextText({ context_tokens: used, context_window_tokens: window }: SessionView): string {
  if (used === undefined) return 'context unknown';
  if (window === undefined) return `${compact.format(used)} tokens`;
  return `${Math.round((100 * used) / window)}% of ${compact.format(window)}`;
}

/** The one that gives the session its status, or else the newest. */
function foremostPull({ pull_requests }: SessionView): SessionView['pull_requests'][number] | undefined {
  const pulls = pull_requests.filter(({ url, number }) => number && /^https?:\/\//.test(url));
  const inBucket = (wanted: string) => pulls.find(({ bucket }) => bucket === wanted);
  return inBucket('unfinished') ?? inBucket('clean') ?? pulls.at(-1);
}

export class Card {
  readonly element = fromTemplate('card');
  private readonly parts = Object.fromEntries(
    [...NAMES, ...STATE, ...ACTIONS].map((name) => [name, part(this.element, `.${name}`)]),
  ) as Record<(typeof NAMES | typeof STATE | typeof ACTIONS)[number], HTMLElement>;
  /** What the card shows. Most sessions are the same from one answer to the next, and need no work. */
  private shown = '';

  constructor(
    private session: SessionView,
    onDismiss: (session: SessionView, card: HTMLElement) => void,
  ) {
    this.parts.dismiss.addEventListener('click', () => onDismiss(this.session, this.element));
    offerCopy(this.parts.copy, this.parts.resume);
  }

  /** `folder` is the end of the session's path that tells it from the others. */
  update(session: SessionView, folder: string | undefined): void {
    const shown = JSON.stringify([session, folder]);
    if (shown === this.shown) return;
    this.shown = shown;
    this.session = session;
    this.drawNames(folder);
    this.drawGauges();
    this.drawActions();
  }

  /** Draws the lines that hold a clock. */
  tick(now: number): void {
    const { headline, output, advice } = describe(this.session, now);
    mark(this.element, 'data-waiting', String(/^(?:parked|wakes? |limit |in the background)/.test(headline)));
    writePhrases(this.parts.headline, headline);
    write(this.parts.output, output);
    write(this.parts.advice, advice);
  }

  private drawNames(folder: string | undefined): void {
    const { parts, element, session } = this;
    const { id, short_id = id, agent, project, title, model, mode } = session;
    mark(element, 'data-session', id);
    mark(element, 'data-awaits', String(session.awaits_person === true));
    mark(element, 'aria-label', nameOf(session));
    mark(parts.open, 'href', pageOf(session));
    write(parts.project, project === 'unknown' ? short_id : project);
    write(parts.task, title);
    write(parts.agent, agent);
    const places = { owner: ownerOf(session), branch: session.branch, folder, pane: paneOf(session) };
    for (const [name, text] of Object.entries(places)) {
      const place = parts[name as keyof typeof places];
      write(place, text);
      show(place.parentElement as HTMLElement, Boolean(text));
    }
    mark(parts.folder, 'title', session.cwd ?? '');
    write(parts.id, short_id);
    mark(parts.id, 'title', id);
    write(parts.facts, [mode === 'headless' && mode, model !== 'unknown' && model].filter(Boolean).join(' · '));
  }

  private drawGauges(): void {
    const { parts, element, session } = this;
    const ratio = session.context_ratio;
    const percent = Math.min(100, Math.round((ratio ?? 0) * 100));
    show(parts.meter, ratio !== undefined);
    parts.fill.style.width = `${percent}%`;
    mark(parts.meter, 'aria-valuenow', String(percent));
    mark(element, 'data-full', String((ratio ?? 0) >= NEARLY_FULL));
    write(parts.context, contextText(session));
    write(parts.cost, costText([session]));
  }

  private drawActions(): void {
    const { parts, session } = this;
    const { resume } = session;
    const alert = alertOf(session);
    const isDismissible = needOf(session) !== undefined;
    show(parts.runbook, alert !== undefined);
    mark(parts.runbook, 'href', `runbooks/${alert ?? ''}`);
    show(parts.dismiss, isDismissible);
    write(parts.resume, resume);
    show(parts.copy, resume !== undefined);
    mark(parts.copy, 'title', resume ?? '');

    const pull = foremostPull(session);
    show(parts.actions, isDismissible || resume !== undefined || pull !== undefined);
    write(parts.pull, pull && `#${pull.number}`);
    if (!pull) return;
    mark(parts.pull, 'href', pull.url);
    mark(parts.pull, 'aria-label', `Pull request #${pull.number}, ${pull.bucket}`);
    mark(parts.pull, 'data-bucket', pull.bucket);
  }
}
