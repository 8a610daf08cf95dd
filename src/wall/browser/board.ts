// The five columns, and the counts above them.
import type { Status } from '../../fold/session.ts';
import type { SessionView } from '../../fold/view.ts';
import { STATUS_LOOKS } from '../appearance.ts';
import { Card } from './card.ts';
import { arrange, fromTemplate, mark, part, write } from './dom.ts';

const NOBODY: Record<Status, string> = {
  needs_input: 'Nobody is waiting for you',
  stalled: 'Nothing is stuck',
  ready: 'Nothing to merge',
  working: 'Nobody is at work',
  idle: 'Nobody is idle',
};

const keyOf = ({ agent, id }: SessionView): string => `${agent}\n${id}`;

/** Those that have waited longest come first. Working cards keep their places, since their turns come and go. */
function order(status: Status): (a: SessionView, b: SessionView) => number {
  if (status === 'working') return (a, b) => (a.project === b.project ? 0 : a.project < b.project ? -1 : 1);
  return (a, b) => ((a.status_since ?? 0) - (b.status_since ?? 0)) * (status === 'idle' ? -1 : 1);
}

function addColumn(status: Status): { column: HTMLElement; chip: HTMLElement } {
  const { title, colour, sign } = STATUS_LOOKS[status];
  const column = fromTemplate('column');
  const chip = fromTemplate('chip');
  for (const element of [column, chip]) {
    element.style.setProperty('--status', colour);
    write(part(element, '.sign'), sign);
    write(part(element, '.title'), title);
  }
  column.id = status;
  mark(column, 'aria-label', title);
  mark(chip, 'href', `#${status}`);
  write(part(column, '.nobody'), NOBODY[status]);
  part(document, '#board').append(column);
  part(document, '#chips').append(chip);
  return { column, chip };
}

export class Board {
  private readonly columns = (Object.keys(STATUS_LOOKS) as Status[]).map((status) => ({
    status,
    ...addColumn(status),
  }));
  private cards = new Map<string, Card>();

  constructor(private readonly onDismiss: (session: SessionView) => void) {}

  draw(sessions: SessionView[], now: number): void {
    const focused = document.activeElement;
    const cards = new Map<string, Card>();
    for (const { status, column, chip } of this.columns) {
      const own = sessions.filter((session) => session.status === status).sort(order(status));
      const elements = own.map((session) => {
        const card = this.cards.get(keyOf(session)) ?? new Card(() => this.onDismiss(session));
        cards.set(keyOf(session), card);
        card.update(session, now);
        return card.element;
      });
      arrange(part(column, '.cards'), elements);
      for (const element of [column, chip]) {
        write(part(element, '.count'), String(own.length));
        mark(element, 'data-empty', String(own.length === 0));
      }
    }
    this.cards = cards;
    // A card that changes column must not drop the keyboard's place.
    if (focused instanceof HTMLElement && focused !== document.activeElement) focused.focus({ preventScroll: true });
  }
}

/** Arrow keys move within a column and across to the next that has cards. */
export function moveFocus(event: KeyboardEvent): void {
  const card = event.target instanceof HTMLElement ? event.target.closest('.card') : null;
  if (!card || event.altKey || event.metaKey) return;
  const lists = [...document.querySelectorAll('.cards')].filter((list) => list.firstElementChild);
  const at = lists.indexOf(card.parentElement as Element);
  const next = {
    ArrowUp: card.previousElementSibling,
    ArrowDown: card.nextElementSibling,
    ArrowLeft: lists[at - 1]?.firstElementChild,
    ArrowRight: lists[at + 1]?.firstElementChild,
  }[event.key];
  if (!(next instanceof HTMLElement)) return;
  event.preventDefault();
  next.focus();
}
