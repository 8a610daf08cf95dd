// The wall: asks the collector for its sessions once a second, and keeps the clocks running in between.
import type { SessionView } from '../../fold/view.ts';
import { STATUS_LOOKS } from '../appearance.ts';
import { costText, describe, elapsed, ownerOf, paneOf } from '../describe.ts';
import { Board, moveFocus } from './board.ts';
import { dismiss, Poller, ROOT } from './client.ts';
import { offerCopy } from './copy.ts';
import { mark, part, show, write } from './dom.ts';
import { Notifier } from './notifier.ts';

interface Fleet {
  sessions: SessionView[];
  simulated?: boolean;
  /** False while history is being read. */
  ready?: boolean;
  /** The agents whose records the collector has stopped understanding. */
  not_understood?: string[];
}

const NAME = 'agent-state-metrics';
/** It gives an idle session, so that trying it out pages nobody. */
const SAMPLE_EVENT = { type: 'session_started', session: 'hello', project: 'my-first-event' };

const filter = part<HTMLInputElement>(document, '#filter');
const poller = new Poller<Fleet>('api/v1/sessions?details=true', draw);
const notifier = new Notifier();
const board = new Board(async (session) => {
  const isDismissed = await dismiss(session);
  if (isDismissed) await poller.refresh();
  return isDismissed;
});
/** The answer that was last taken in, and those of its sessions that pass the filter. */
let fleet: Fleet = { sessions: [] };
let shown: SessionView[] = [];

function searchText(session: SessionView): string {
  const { project, title, agent, id, short_id, model, mode, branch, cwd, pull_requests } = session;
  // At a fixed time, so that a card does not come and go as its clock runs.
  const { headline, output, advice } = describe(session, 0);
  const pulls = pull_requests.map(({ repo, number }) => number && `${repo}#${number}`);
  const places = [ownerOf(session), branch, cwd, paneOf(session)];
  return [project, title, agent, id, short_id, model, mode, headline, output, advice, ...places, ...pulls].join(' ');
}

/** `user:NAME` and `team:NAME` match the whole name, since one is often part of another, or of a project's. */
function matches(session: SessionView, text: string, word: string): boolean {
  const [, label, name] = /^(user|team):(.+)/.exec(word) ?? [];
  return label ? session[label as 'user' | 'team']?.toLowerCase() === name : text.includes(word);
}

function applyFilter(): void {
  const words = filter.value.toLowerCase().match(/[^\s…]+/g);
  shown = fleet.sessions.filter((session) => {
    const text = words ? searchText(session).toLowerCase() : '';
    return words?.every((word) => matches(session, text, word)) ?? true;
  });
}

function takeAnswer(): void {
  const { body, failure, refusal } = poller;
  // A slow answer is no reconnection, and must not swallow the changes that it brings.
  if (failure === 'connection' || refusal || body?.ready === false) notifier.reset();
  if (!body || body === fleet) return;
  fleet = body;
  applyFilter();
  if (fleet.ready !== false) notifier.look(fleet.sessions, poller.now);
}

/** Why the cards cannot be taken at their word, if they cannot. */
function caveat(): { verdict: string; text: string; emptyColumn?: string } | undefined {
  const { refusal } = poller;
  if (poller.isStale) {
    const refused = refusal?.status === 401 ? 'The collector wants its token. Reload to sign in.' : refusal?.error;
    const text = refused ?? 'The collector is unreachable. Trying again.';
    return { verdict: 'Out of touch', text, emptyColumn: 'Not known' };
  }
  if (fleet.ready === false) {
    const text = "The collector is catching up on the agents' history. Sessions may be missing or out of date.";
    return { verdict: 'Catching up', text, emptyColumn: 'Not known yet' };
  }
  if (!fleet.not_understood?.length) return undefined;
  const text = `The collector no longer understands ${fleet.not_understood.join(', ')}, so stalls may be missed or false. Run "${NAME} doctor".`;
  return { verdict: 'Partly blind', text };
}

function drawTab(needing: SessionView[], isCurrent: boolean): void {
  const count = needing.length > 0 ? `(${needing.length}) ` : '';
  document.title = isCurrent ? count + NAME : `${poller.isStale ? 'Unreachable' : 'Catching up'} · ${NAME}`;
  const { colour } = STATUS_LOOKS[isCurrent ? (needing[0]?.status ?? 'working') : 'idle'];
  const icon = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 2 2"><circle cx="1" cy="1" r=".9" fill="${colour}"/></svg>`;
  mark(part(document, '#icon'), 'href', `data:image/svg+xml,${encodeURIComponent(icon)}`);
}

function totals(all: SessionView[]): string {
  const awaiting = all.filter((session) => session.awaits_person).length;
  const count = shown.length === all.length ? all.length : `${shown.length} of ${all.length}`;
  const finished = awaiting > 0 && `${awaiting} finished`;
  return all.length > 0 ? [`${count} listed`, finished, costText(all)].filter(Boolean).join(' · ') : '';
}

function sampleCommand(): string {
  const url = new URL('api/v1/events', ROOT).href.replaceAll("'", '%27');
  const token = poller.isSignedIn ? ` \\\n  -H "Authorization: Bearer $(cat "$AGENT_STATE_METRICS_TOKEN_FILE")"` : '';
  return `curl '${url}'${token} \\\n  -d '${JSON.stringify(SAMPLE_EVENT)}'`;
}

function draw(): void {
  takeAnswer();
  const all = fleet.sessions;
  const isCurrent = !poller.isStale && fleet.ready !== false;
  const needing = all.filter(({ status }) => status === 'needs_input' || status === 'stalled');
  const trouble = caveat();
  drawTab(needing, isCurrent);
  notifier.draw();

  const count = needing.length === 1 ? '1 session needs you' : `${needing.length} sessions need you`;
  const calm = trouble?.verdict ?? (all.length > 0 ? 'Nothing needs you' : 'No sessions yet');
  write(part(document, '#verdict'), isCurrent && needing.length > 0 ? count : calm);
  write(part(document, '#totals'), totals(all));
  show(part(document, '#simulated'), fleet.simulated === true);
  show(part(document, '#sign-out'), poller.isSignedIn);
  show(part(document, '#banner'), trouble !== undefined);
  mark(part(document, '#banner'), 'data-calm', String(!poller.isStale && fleet.ready === false));
  write(part(document, '#trouble'), trouble?.text);
  const isOld = poller.isStale && poller.body !== undefined;
  write(part(document, '#stale'), isOld ? `This is how things stood ${elapsed(poller.age)} ago.` : '');
  mark(document.body, 'data-live', String(!poller.isStale));
  show(part(document, '#welcome'), isCurrent && all.length === 0);
  show(part(document, '#sample-token'), poller.isSignedIn);
  write(part(document, '#sample'), sampleCommand());
  for (const id of ['#board', '#chips']) show(part(document, id), all.length > 0);
  if (!document.hidden) board.draw(shown, poller.now, filter.value.trim() ? 'No match' : trouble?.emptyColumn);
}

document.addEventListener('keydown', (event) => {
  if (event.key !== '/' || event.target === filter) return moveFocus(event);
  event.preventDefault();
  filter.focus();
});
filter.defaultValue = new URLSearchParams(location.search).get('filter') ?? '';
filter.addEventListener('input', () => {
  applyFilter();
  if (poller.body) draw();
});
// Leaving the wall would end its notifications.
document.addEventListener('click', ({ target }) => {
  const link = (target as Element).closest<HTMLAnchorElement>('a:not(.chip, .pull)');
  if (link) link.target = notifier.isOn ? '_blank' : '';
});
new ResizeObserver(([bar]) => {
  document.documentElement.style.setProperty('--bar', `${bar?.contentRect.height}px`);
}).observe(part(document, '#bar'));
offerCopy(part(document, '#copy-sample'), part(document, '#sample'));
poller.keepPaceWhenHidden();
void poller.start();
