// Scripts build URLs from a git remote or a signed link, and those carry credentials. None may be kept or shown.
import { shortHash } from './hash.ts';

/** A password may hold an `@`, so the user's part runs to the last one before the path. */
const USER = /:\/\/[^\s/?#]*@/g;
/** What follows the colon is no port, so it is a password that holds a `/`, `?` or `#`, or that was cut short. */
const UNESCAPED_USER = /:\/\/[^\s/?#:[]*:(?!\d*(?:[\s/?#"'`),;]|$))(?:[^\s@]*@|\S*)/g;
const URL_PARTS = /(:\/\/[^\s"?#]*)(?:\?([^\s"#]*))?(#[^\s"]*)?/g;
/** A token can go by any name, so a query keeps only what plainly numbers the thing that it points at. */
const HARMLESS_PARAMETER = /^(?:i?id|pr|mr|number|(?:pull_?request|build|run|job)_?id)=\d+$/i;
/** Fields that tell one thing from another, so that two of their values must not become one. */
const IDS: ReadonlySet<string> = new Set('session id alias instance thread subagent call request park'.split(' '));

/** Cleans every URL in `text`. In an id, a hash stands in for a query that had to go. */
export function withoutCredentials(text: string, isId = false): string {
  if (!text.includes('://')) return text;
  const anonymous = text.replace(UNESCAPED_USER, '://').replace(USER, '://');
  return anonymous.replace(URL_PARTS, (url: string, address: string, query = '', fragment = '') => {
    const kept = query.split('&').filter((parameter: string) => HARMLESS_PARAMETER.test(parameter));
    const clean = address + (kept.length > 0 ? `?${kept.join('&')}` : '');
    if (!fragment.includes('=') && (!isId || clean + fragment === url)) return clean + fragment;
    return isId ? `${clean}#${shortHash(url)}` : clean;
  });
}

/** Cleans, in place, every string of an event or of anything that was made from events. */
export function dropCredentials(value: object): void {
  const fields = value as Record<string, unknown>;
  for (const name in fields) {
    const field = fields[name];
    if (typeof field === 'string') {
      if (field.includes('://')) fields[name] = withoutCredentials(field, IDS.has(name));
      // It may lack its scheme.
      else if (name === 'url' && /[@?]/.test(field))
        fields[name] = withoutCredentials(`://${field}`).slice('://'.length);
    } else if (name === 'usd_by_model') {
      fields[name] = costsWithoutCredentials(field as Record<string, number>);
    } else if (typeof field === 'object' && field !== null) {
      dropCredentials(field);
    }
  }
}

function costsWithoutCredentials(costs: Record<string, number>): Record<string, number> {
  const sums = new Map<string, number>();
  for (const [model, usd] of Object.entries(costs)) {
    const name = withoutCredentials(model);
    sums.set(name, (sums.get(name) ?? 0) + usd);
  }
  return Object.fromEntries(sums);
}
