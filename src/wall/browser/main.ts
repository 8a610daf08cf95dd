// Asks the collector for its sessions once a second, and keeps the clocks running in between.
import type { SessionView } from '../../fold/view.ts';
import { STATUS_LOOKS } from '../appearance.ts';
import { costText, elapsed } from '../describe.ts';
import { Board, moveFocus } from './board.ts';
import { mark, part, show, write } from './dom.ts';

const POLL_MS = 1000;
const TIMEOUT_MS = 4000;
const NAME = 'agent-state-metrics';

const filter = part<HTMLInputElement>(document, '#filter');
const board = new Board(dismiss);
let sessions: SessionView[] | undefined;
/** The collector's clock when it last answered, and this page's own. The two need not agree. */
let lastReply: { collectorTime: number; at: number } | undefined;
let trouble: string | undefined;
/** The agents whose records the collector has stopped understanding. */
let notUnderstood: string[] = [];

function matches({ project, agent, id, model }: SessionView): boolean {
  const text = `${project} ${agent} ${id} ${model}`.toLowerCase();
  return filter.value
    .toLowerCase()
    .split(/\s+/)
    .every((word) => text.includes(word));
}

function drawTab(needing: SessionView[]): void {
  const count = needing.length > 0 ? `(${needing.length}) ` : '';
  document.title = trouble ? `Unreachable · ${NAME}` : count + NAME;
  const { colour } = STATUS_LOOKS[trouble ? 'idle' : (needing[0]?.status ?? 'working')];
  const icon = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 2 2"><circle cx="1" cy="1" r=".9" fill="${colour}"/></svg>`;
  mark(part(document, '#icon'), 'href', `data:image/svg+xml,${encodeURIComponent(icon)}`);
}

function verdict(needing: number): string {
  if (trouble) return 'Out of touch';
  if (needing > 0) return needing === 1 ? '1 session needs you' : `${needing} sessions need you`;
  if (notUnderstood.length > 0) return 'Partly blind';
  return sessions?.length ? 'Nothing needs you' : 'No sessions yet';
}

function draw(): void {
  const sinceReply = lastReply ? Date.now() - lastReply.at : 0;
  const all = sessions ?? [];
  const needing = all.filter(({ status }) => status === 'needs_input' || status === 'stalled');
  const shown = all.filter(matches);
  drawTab(needing);
  write(part(document, '#verdict'), verdict(needing.length));
  const cost = costText(all);
  const count = shown.length === all.length ? all.length : `${shown.length} of ${all.length}`;
  write(part(document, '#totals'), all.length > 0 ? `${count} listed${cost && ` · ${cost}`}` : '');
  const blindness =
    notUnderstood.length > 0
      ? `The collector no longer understands ${notUnderstood.join(', ')}, so stalls may be missed or false. Run "${NAME} doctor".`
      : undefined;
  write(part(document, '#trouble'), trouble ?? blindness);
  write(
    part(document, '#stale'),
    trouble && lastReply && `This is how things stood ${elapsed(sinceReply / 1000)} ago.`,
  );
  show(part(document, '#banner'), (trouble ?? blindness) !== undefined);
  mark(document.body, 'data-live', String(!trouble));
  show(part(document, '#welcome'), sessions?.length === 0 && !trouble);
  for (const id of ['#board', '#chips']) show(part(document, id), all.length > 0);
  // While the collector is unreachable the clocks stop, since nothing is known of what the agents do.
  board.draw(shown, ((lastReply?.collectorTime ?? 0) + (trouble ? 0 : sinceReply)) / 1000);
}

async function refresh(): Promise<void> {
  try {
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    const response = await fetch('api/v1/sessions?details=true', { signal, cache: 'no-store' });
    if (response.status === 401) {
      trouble = 'The collector wants its token. Reload the page to sign in.';
    } else {
      const body: { sessions: SessionView[]; simulated?: boolean; not_understood?: string[] } = await response.json();
      sessions = [...body.sessions];
      lastReply = { collectorTime: Number(response.headers.get('X-Collector-Time')) || Date.now(), at: Date.now() };
      trouble = undefined;
      notUnderstood = body.not_understood ?? [];
      show(part(document, '#simulated'), body.simulated === true);
    }
  } catch {
    trouble = 'The collector is unreachable. Trying again.';
  }
}

async function dismiss({ id, agent }: SessionView): Promise<void> {
  if (!confirm(`Dismiss ${id}? It becomes idle and its alerts resolve. The agent itself is not touched.`)) return;
  const path = `api/v1/sessions/${encodeURIComponent(id)}/dismiss?agent=${encodeURIComponent(agent)}`;
  const response = await fetch(path, { method: 'POST' }).catch(() => undefined);
  if (!response?.ok) alert('The collector could not dismiss it.');
}

async function poll(): Promise<void> {
  const isFirst = !lastReply && !trouble;
  await refresh();
  // A hidden tab's timers are slowed, and its title must still be right.
  if (isFirst || document.hidden) draw();
  setTimeout(poll, POLL_MS);
}

function setTheme(theme: string | null): void {
  if (theme) document.documentElement.dataset.theme = theme;
}

part(document, '#theme').addEventListener('click', () => {
  const chosen = document.documentElement.dataset.theme;
  const isDark = chosen ? chosen === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
  setTheme(isDark ? 'light' : 'dark');
  localStorage.setItem('theme', isDark ? 'light' : 'dark');
});
document.addEventListener('keydown', (event) => {
  if (event.key !== '/' || event.target === filter) return moveFocus(event);
  event.preventDefault();
  filter.focus();
});
filter.addEventListener('input', draw);
setInterval(() => (lastReply || trouble) && draw(), POLL_MS / 2);
void poll();
setTheme(localStorage.getItem('theme'));
