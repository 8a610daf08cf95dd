// Signing a browser in and out. The form is shown in place of the page that was asked for, and leads back to it.
import type { Context } from 'hono';
import { html } from 'hono/html';
import { refuse, type Served } from './http.ts';
import { rootOf, sendPage, wantsPage } from './layout.ts';
import type { Tokens } from './tokens.ts';

const MAX_FORM_BYTES = 32 * 1024;
const WRONG_TOKEN = 'That token is wrong. Check it and try again.';

/** The path and query of `wanted`, less any token. Its host is dropped, so it cannot lead to another site. */
function pathOf(wanted: string): string {
  const url = URL.parse(wanted, 'http://localhost/');
  if (!url?.protocol.startsWith('http') || !/^\/(?!\/|log(?:in|out)$)/.test(url.pathname)) return '/';
  if (url.searchParams.has('token')) url.searchParams.delete('token');
  return url.pathname + url.search;
}

function sendForm(c: Context<Served>, next: string, fault?: string): Promise<Response> {
  const content = html`<form class="panel" method="post" action="${rootOf(c)}login">
<h1>Sign in</h1>
<p class="soft">This agent-state-metrics collector needs a token: the text of its <code>token_file</code>, or of one of its <code>tokens</code>.</p>
${fault && html`<p id="fault" class="fault" role="alert">${fault}</p>`}
<input type="hidden" name="next" value="${pathOf(next)}">
<label for="token">Token</label>
<input id="token" name="token" type="password" autocomplete="current-password" required autofocus
${fault && html`aria-invalid="true" aria-describedby="fault"`}>
<button class="primary">Sign in</button>
</form>`;
  c.header('WWW-Authenticate', 'Bearer');
  return sendPage(c, { title: 'Sign in', kind: 'notice', content }, 401);
}

/** A browser is shown the form. One that is signed in already is told why that is not enough. */
export function askForToken(c: Context<Served>, error: string): Response | Promise<Response> {
  if (wantsPage(c)) return sendForm(c, c.req.method === 'GET' ? c.req.url : '/', c.var.isSignedIn ? error : undefined);
  return c.json({ error }, 401, { 'WWW-Authenticate': 'Bearer' });
}

/** The answer to a request that signs in or out, and undefined for any other. */
export async function signInOrOut(c: Context<Served>, tokens: Tokens): Promise<Response | undefined> {
  const goTo = (next: string): Response => c.redirect(`.${pathOf(next)}`, 303);
  const signIn = (token: string | null, next: string): Response | Promise<Response> =>
    tokens.isEmpty || tokens.giveCookie(c, token?.trim()) ? goTo(next) : sendForm(c, next, WRONG_TOKEN);

  switch (`${c.req.method} ${c.req.path}`) {
    case 'GET /': {
      const token = c.req.query('token');
      return token === undefined ? undefined : signIn(token, c.req.url);
    }
    case 'GET /login':
      return tokens.isEmpty || c.var.isSignedIn ? goTo('/') : sendForm(c, '/');
    case 'POST /login': {
      if (!(Number(c.req.header('content-length')) <= MAX_FORM_BYTES)) refuse(413, 'The form is too large.');
      const form = new URLSearchParams(await c.req.text());
      return signIn(form.get('token'), form.get('next') ?? '/');
    }
    case 'POST /logout':
      tokens.takeCookie(c);
      return goTo('/');
    default:
      return undefined;
  }
}
