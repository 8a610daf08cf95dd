import { write } from './dom.ts';

/** Makes `button` copy the text of `source`, and say so. */
export function offerCopy(button: HTMLElement, source: HTMLElement): void {
  const label = button.textContent ?? '';
  button.addEventListener('click', async () => {
    try {
      await navigator.clipboard.writeText(source.textContent ?? '');
      write(button, 'Copied');
    } catch {
      // A page that is served over plain HTTP from another host has no clipboard API.
      getSelection()?.selectAllChildren(source);
      write(button, document.execCommand('copy') ? 'Copied' : 'Selected');
    }
    setTimeout(() => write(button, label), 2000);
  });
}
