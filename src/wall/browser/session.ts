// One session's page: why it has its status, where it runs, and how it got here.
import './theme.ts';
import { shellLine } from '../../base/shell.ts';
import type { ExplainedSession } from '../../fold/explanation.ts';
import type { Bucket } from '../../fold/pull-requests.ts';
import { STATUS_LOOKS } from '../appearance.ts';
import { describe, elapsed, placesOf } from '../describe.ts';
import { alertOf } from '../needs.ts';
import { dismiss, Poller, ROOT } from './client.ts';
import { offerCopy } from './copy.ts';
import { mark, part, show, write, writePhrases } from './dom.ts';
import { fillRows, writeLink } from './rows.ts';
import { drawTimeline } from './timeline.ts';

const NAME = 'agent-state-metrics';
const PULL_STATES: Record<Bucket, string> = {
  unfinished: 'Unfinished',
  clean: 'Ready to merge',
  open: 'Open',
  merged: 'Merged',
  closed: 'Closed',
};

const the = (selector: string): HTMLElement => part(document, selector);
const askedId = the('#asked').dataset.id ?? '';
const askedAgent = new URLSearchParams(location.search).get('agent');
const query = askedAgent ? `?agent=${encodeURIComponent(askedAgent)}` : '';
const poller = new Poller<ExplainedSession>(`api/v1/sessions/${encodeURIComponent(askedId)}${query}`, draw);

/** A line to paste into a shell. The id may come from a link that anyone wrote. */
function commandFor(verb: string, id: string, agent: string | null): string {
  return shellLine([NAME, verb, ...(agent ? ['--agent', agent] : []), ...(id.startsWith('-') ? ['--'] : []), id]);
}

/** A deadline may be yet to come. */
function relative(at: number): string {
  return at > poller.now ? `in ${elapsed(Math.ceil(at - poller.now))}` : `${elapsed(poller.now - at)} ago`;
}

function drawVerdict(session: ExplainedSession): void {
  const { status, why } = session;
  const { title, colour, sign } = STATUS_LOOKS[status];
  const { headline, output } = describe(session, poller.now);
  the('#verdict').style.setProperty('--status', colour);
  write(the('#verdict .sign'), sign);
  write(the('#status'), title);
  write(the('#summary'), why.summary);
  writePhrases(the('#headline'), headline);
  write(the('#output'), output);
  write(the('#next span'), why.next);
  const alert = alertOf(session);
  show(the('#actions'), alert !== undefined);
  mark(the('#runbook'), 'href', `${ROOT}runbooks/${alert ?? ''}`);

  write(the('#rule'), String(why.rule));
  fillRows(the('#evidence'), 'evidence-row', why.evidence, (row, { text, at }) => {
    write(part(row, '.text'), text);
    write(part(row, '.age'), at === undefined ? '' : relative(at));
  });
}

function drawPlaces(session: ExplainedSession): void {
  const { id, agent, terminal, resume } = session;
  const places = [...placesOf(session), ['Session', id] as const];
  fillRows(the('#where dl'), 'place-row', places, (row, [name, value]) => {
    write(part(row, 'dt'), name);
    writeLink(part(row, 'a'), value, name === 'Link' ? session.link : undefined);
  });
  show(the('#goto'), terminal?.tmux !== undefined && session.process !== 'gone');
  write(the('#goto pre'), commandFor('goto', session.short_id ?? id, agent));
  show(the('#resume'), resume !== undefined);
  write(the('#resume pre'), resume);

  show(the('#pulls'), session.pull_requests.length > 0);
  fillRows(the('#pulls ul'), 'pull-row', session.pull_requests, (row, { url, repo, number, bucket }) => {
    writeLink(part(row, 'a'), number === undefined ? url : `${repo}#${number}`, url);
    write(part(row, '.state'), PULL_STATES[bucket]);
    mark(row, 'data-bucket', bucket);
  });
}

function drawSession(session: ExplainedSession): void {
  const { title, project, short_id, agent, model, mode } = session;
  const known = (facts: (string | undefined)[]): string[] =>
    facts.filter((fact): fact is string => Boolean(fact) && fact !== 'unknown');
  const [name, ...names] = known([title, project, short_id]);
  document.title = `${poller.isStale ? 'Out of touch' : STATUS_LOOKS[session.status].title} · ${name} · ${NAME}`;
  write(the('#title'), name);
  writePhrases(the('#facts'), known([...names, agent, model, mode]).join(' · '));
  drawVerdict(session);
  drawPlaces(session);
  drawTimeline(session, poller.now);
}

function drawMissing({ status, error }: { status: number; error: string }): void {
  const isAmbiguous = status === 409;
  const title = isAmbiguous ? 'Several sessions match' : 'This session is not listed';
  document.title = `${title} · ${NAME}`;
  write(the('#missing h1'), title);
  write(the('#refusal'), error);
  write(
    the('#remedy'),
    isAmbiguous
      ? 'Open it from the wall, or put more of the id, or ?agent=NAME, in the address. In a terminal, add the same to:'
      : "It may have been forgotten, or be on another host. On its host, this explains it from the agent's files:",
  );
  write(the('#explain'), commandFor('explain', askedId, askedAgent));
}

function trouble(): string {
  if (poller.refusal?.status === 401) return 'The collector wants its token. Reload the page to sign in.';
  return poller.refusal?.error ?? (poller.failure ? 'The collector is unreachable. Trying again.' : 'Refreshing.');
}

function draw(): void {
  const { body: session, refusal, isStale } = poller;
  const isMissing = refusal?.status === 404 || refusal?.status === 409;
  show(the('#missing'), isMissing);
  show(the('#found'), session !== undefined && !isMissing);
  show(the('#banner'), isStale && !isMissing);
  write(the('#trouble'), isStale ? trouble() : '');
  write(the('#stale'), isStale && session ? `This is how things stood ${elapsed(poller.age)} ago.` : '');
  mark(document.body, 'data-live', String(!isStale));
  if (isMissing) drawMissing(refusal);
  else if (session) drawSession(session);
}

for (const command of document.querySelectorAll('.command')) offerCopy(part(command, 'button'), part(command, 'pre'));
the('#dismiss').addEventListener('click', async () => {
  if (!poller.body || !(await dismiss(poller.body))) return;
  await poller.refresh();
  // The button is gone now, and must not take the keyboard's place with it.
  the('#verdict').focus();
});
void poller.start();
