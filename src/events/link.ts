import { withoutCredentials } from './credentials.ts';
import { MAX_NAME_LENGTH } from './limits.ts';

/** What would end an address, or begin markup, in a chat message, a page or a quoted string. */
const MARKUP = /["'`<>|\\^{}()[\]*$]/g;

/** A job's address as it may be kept and sent in alerts. Undefined unless it is http or https, with no user or password. */
export function jobLink(text: string): string | undefined {
  const url = /^https?:\/\/[^\s\p{Cc}]+$/iu.test(text) ? URL.parse(text) : null;
  if (!url || url.username || url.password || !/^[\w.:[\]-]+$/.test(url.host)) return undefined;
  const rest = (url.pathname + url.search + url.hash).replace(
    MARKUP,
    (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`,
  );
  const link = withoutCredentials(url.origin + rest);
  return link.length <= MAX_NAME_LENGTH ? link : undefined;
}
