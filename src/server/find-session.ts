import { labelValue } from '../fold/labels.ts';
import type { Session } from '../fold/session.ts';
import { refuse } from './http.ts';

const MAX_NAMED = 5;

/** A whole id wins over the longer ids that it begins. Alerts show an id as a label, so that form counts too. */
export function findSession(sessions: Session[], wanted: string, agent: string | undefined): Session {
  const candidates = sessions.filter((session) => agent === undefined || session.agent === agent);
  const exact = candidates.filter(({ id }) => id === wanted || labelValue(id) === wanted);
  const matches = exact.length > 0 ? exact : candidates.filter(({ id }) => id.startsWith(wanted));
  const [match, rival] = matches;
  if (!match) {
    const whose = agent === undefined ? '' : ` of agent "${agent}"`;
    refuse(404, `No listed session${whose} has an id that starts with "${wanted}".`);
  }
  if (!rival) return match;
  const names = matches.slice(0, MAX_NAMED).map((session) => `${labelValue(session.id)} (${session.agent})`);
  if (matches.length > MAX_NAMED) names.push('...');
  refuse(409, `"${wanted}" fits ${matches.length} sessions: ${names.join(', ')}. Give more of the id, or --agent.`);
}
