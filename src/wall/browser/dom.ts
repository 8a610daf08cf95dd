// Agents' text only ever becomes a text node or an attribute, and the page is touched only where it changed.

export function part<Kind extends HTMLElement = HTMLElement>(root: ParentNode, selector: string): Kind {
  return root.querySelector(selector) as Kind;
}

export function fromTemplate(id: string): HTMLElement {
  return part<HTMLTemplateElement>(document, `#${id}`).content.firstElementChild?.cloneNode(true) as HTMLElement;
}

export function show(element: HTMLElement, isShown: boolean): void {
  if (element.hidden === isShown) element.hidden = !isShown;
}

/** With no text, the element is hidden. */
export function write(element: HTMLElement, text = ''): void {
  if (element.textContent !== text) element.textContent = text;
  show(element, text !== '');
}

/** Writes a line so that it wraps between its phrases, and never in the middle of a clock. */
export function writePhrases(element: HTMLElement, text: string): void {
  if (element.textContent === text) return;
  const phrases = text.split(/(?<= ·) /).map((phrase) => {
    return Object.assign(document.createElement('span'), { textContent: phrase });
  });
  element.replaceChildren(...phrases.flatMap((phrase, i) => (i > 0 ? [' ', phrase] : phrase)));
}

export function mark(element: HTMLElement, name: string, value: string): void {
  if (element.getAttribute(name) !== value) element.setAttribute(name, value);
}

/** Moves only the children that are out of place, so that focus and selections survive. */
export function arrange(parent: HTMLElement, children: HTMLElement[]): void {
  const wanted = new Set<Element>(children);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  let next = parent.firstElementChild;
  for (const child of children) {
    if (child === next) next = next.nextElementSibling;
    else parent.insertBefore(child, next);
  }
}
