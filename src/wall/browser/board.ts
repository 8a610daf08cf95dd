// The five columns, and the counts above them.
import type { Status } from '../../fold/session.ts';
import type { SessionView } from '../../fold/view.ts';
import { STATUS_LOOKS } from '../appearance.ts';
import { inReadingOrder } from '../describe.ts';
import { keyOf } from '../needs.ts';
import { Card } from './card.ts';
import { arrange, fromTemplate, mark, part, write } from './dom.ts';

const SETTLING_FRAMES = 6;
const NOBODY: Record<Status, string> = {
  needs_input: 'Nobody is waiting for you',
  stalled: 'Nothing is stuck',
  ready: 'Nothing to merge',
  working: 'Nobody is at work',
  idle: 'Nobody is idle',
};

/** The end of each path: its last name, or as many as it takes to differ from the other paths. */
function pathEnds(paths: string[]): Map<string, string> {
  const ends = new Map<string, string>();
  let left = [...new Set(paths)];
  for (let depth = 1; left.length > 0; depth++) {
    const uses = new Map<string, number>();
    for (const path of left) {
      const names = path.split('/');
      const end = names.length > depth + 1 ? `…/${names.slice(-depth).join('/')}` : path;
      ends.set(path, end);
      uses.set(end, (uses.get(end) ?? 0) + 1);
    }
    left = left.filter((path) => ends.get(path) !== path && uses.get(ends.get(path) ?? '') !== 1);
  }
  return ends;
}

/** A card's height is a guess until it nears the screen, so a column can move for some frames after a jump to it. */
async function scrollToColumn(column: HTMLElement): Promise<void> {
  column.focus({ preventScroll: true });
  for (let frame = 0; frame < SETTLING_FRAMES; frame++) {
    column.scrollIntoView();
    await new Promise(requestAnimationFrame);
  }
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
  chip.addEventListener('click', (event) => {
    event.preventDefault();
    void scrollToColumn(column);
  });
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
  private drawn?: SessionView[];

  /** `onDismiss` resolves to whether the session was dismissed, once the board shows it so. */
  constructor(private readonly onDismiss: (session: SessionView) => Promise<boolean>) {}

  /** `caveat` is what an empty column says when its being empty is no good news. */
  draw(sessions: SessionView[], now: number, caveat?: string): void {
    if (sessions !== this.drawn) this.place(sessions);
    this.drawn = sessions;
    for (const card of this.cards.values()) card.tick(now);
    for (const { status, column } of this.columns) write(part(column, ':scope > .nobody'), caveat ?? NOBODY[status]);
  }

  private place(sessions: SessionView[]): void {
    const focused = document.activeElement;
    const folders = pathEnds(sessions.flatMap(({ cwd }) => cwd ?? []));
    const cards = new Map<string, Card>();
    for (const { status, column, chip } of this.columns) {
      const own = inReadingOrder(sessions.filter((session) => session.status === status));
      const elements = own.map((session) => {
        const card = this.cards.get(keyOf(session)) ?? new Card(session, this.dismiss);
        cards.set(keyOf(session), card);
        card.update(session, folders.get(session.cwd ?? ''));
        return card.element;
      });
      arrange(part(column, '.cards'), elements);
      for (const element of [column, chip]) {
        write(part(element, '.count'), String(own.length));
        mark(element, 'data-empty', String(own.length === 0));
      }
    }
    this.cards = cards;
    // A card that changes column, or loses a button, must not drop the keyboard's place.
    if (focused instanceof HTMLElement && focused !== document.activeElement) {
      (focused.closest('[hidden]') ? focused.closest<HTMLElement>('.card') : focused)?.focus({ preventScroll: true });
    }
  }

  /** Moves on to the next card, so that a person can work down a column. */
  private readonly dismiss = async (session: SessionView, card: HTMLElement): Promise<void> => {
    const all = [...document.querySelectorAll('.card')];
    const next = card.nextElementSibling ?? card.previousElementSibling ?? all[all.indexOf(card) + 1] ?? card;
    if (await this.onDismiss(session)) (next as HTMLElement).focus();
  };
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
