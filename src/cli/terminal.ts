/** A file's name is chosen by whoever made it, so it must not be able to drive the terminal. */
export function plainPath(path: string): string {
  return path.replace(/[\p{Cc}\p{Bidi_Control}]/gu, '?');
}

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString('en-US')} ${noun}${count === 1 ? '' : 's'}`;
}
