// Lists whose rows come from a template.
import { fromTemplate, mark, write } from './dom.ts';

/** Keeps one row from `template` in `list` for each item. Rows are reused, so that a selection survives a refresh. */
export function fillRows<Item>(
  list: HTMLElement,
  template: string,
  items: Item[],
  fill: (row: HTMLElement, item: Item) => void,
): void {
  while (list.children.length > items.length) list.lastElementChild?.remove();
  for (const [i, item] of items.entries()) {
    fill((list.children[i] as HTMLElement | undefined) ?? list.appendChild(fromTemplate(template)), item);
  }
}

/** An agent's address is a link only if it is a web address. */
export function writeLink(anchor: HTMLElement, text: string, url = ''): void {
  write(anchor, text);
  if (/^https?:\/\//i.test(url)) mark(anchor, 'href', url);
  else anchor.removeAttribute('href');
}
