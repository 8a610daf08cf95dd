// Browser notifications: one each time that a session comes to need its person.
import type { SessionView } from '../../fold/view.ts';
import { describe, nameOf, paneOf } from '../describe.ts';
import { hasNewNeed, keyOf, type Look, lookAt, needOf } from '../needs.ts';
import { pageOf } from './client.ts';
import { mark, part, write } from './dom.ts';

/** Names the stored choice and the lock, which all of a wall's tabs share. */
const SHARED = `notify ${location.pathname}`;
/** More changes at once than this, as when a provider goes down, make a single notification. */
const MAX_AT_ONCE = 5;
const NOTES = {
  on: 'While this tab stays open, you are told when a session needs input, stalls or finishes.',
  denied: "The browser blocks notifications from this site. Allow them in the site's settings, beside the address.",
  unanswered: 'The browser has not allowed notifications yet. Press the button again, and choose Allow.',
  insecure: 'Browsers allow notifications only over HTTPS or from localhost. Set tls, or forward the port with ssh -L.',
  unsupported: 'This browser does not let a page show notifications.',
};

export class Notifier {
  private readonly button = part(document, '#notify');
  private readonly note = part(document, '#notify-note');
  /** With no last look, the next one only takes stock. */
  private last?: Look;
  private readonly open = new Map<string, Notification>();
  /** Of several tabs, only the one that holds the lock notifies. The next takes over when it closes. */
  private hasLock = false;
  private obstacle?: 'insecure' | 'unsupported';

  constructor() {
    if (!isSecureContext) this.obstacle = 'insecure';
    else if (!('Notification' in window)) this.obstacle = 'unsupported';
    else {
      // Holding a lock also keeps the browser from freezing the tab.
      void navigator.locks.request(SHARED, () => {
        this.hasLock = true;
        return new Promise(() => {});
      });
    }
    this.button.addEventListener('click', () => this.toggle());
  }

  get isOn(): boolean {
    return !this.obstacle && Notification.permission === 'granted' && localStorage.getItem(SHARED) === 'on';
  }

  /** Another tab or the browser's settings can change this at any time. */
  draw(): void {
    mark(this.button, 'aria-pressed', String(this.isOn));
  }

  /** Whatever the next look finds was already so. */
  reset(): void {
    this.last = undefined;
  }

  look(sessions: SessionView[], now: number): void {
    const { last } = this;
    this.last = lookAt(sessions, now);
    for (const [key, notification] of this.open) {
      const session = this.last.sessions.get(key);
      if (session && needOf(session) === notification.data) continue;
      notification.close();
      this.open.delete(key);
    }
    if (!last || !this.hasLock || !this.isOn) return;
    const changed = sessions.filter((session) => hasNewNeed(session, last));
    try {
      if (changed.length > MAX_AT_ONCE) this.tellOfMany(changed);
      else for (const session of changed) this.tell(session, now);
    } catch {
      // Chrome on Android grants the permission, and then refuses a page's own notifications.
      this.obstacle = 'unsupported';
      write(this.note, NOTES.unsupported);
    }
  }

  private tell(session: SessionView, now: number): void {
    const need = needOf(session);
    const place = [session.user, session.agent, session.branch, paneOf(session)].filter(Boolean).join(' · ');
    const body = `${describe(session, now).headline}\n${place}`;
    const notification = new Notification(`${need}: ${nameOf(session)}`, { body, data: need });
    notification.addEventListener('click', () => {
      // In a tab of its own, since this one has to go on watching.
      window.open(pageOf(session));
      notification.close();
    });
    this.open.get(keyOf(session))?.close();
    this.open.set(keyOf(session), notification);
  }

  private tellOfMany(sessions: SessionView[]): void {
    const body = `${sessions.slice(0, MAX_AT_ONCE).map(nameOf).join(', ')}, …`;
    new Notification(`${sessions.length} more sessions need you`, { body }).addEventListener('click', () => focus());
  }

  private async toggle(): Promise<void> {
    if (this.obstacle) return write(this.note, NOTES[this.obstacle]);
    const permission = this.isOn ? undefined : await Notification.requestPermission();
    localStorage.setItem(SHARED, permission === 'granted' ? 'on' : 'off');
    write(this.note, permission && { granted: NOTES.on, denied: NOTES.denied, default: NOTES.unanswered }[permission]);
    this.draw();
  }
}
