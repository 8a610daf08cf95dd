import stringWidth from 'string-width';

const graphemes = new Intl.Segmenter();

/** Cuts plain text to a number of columns, of which a wide character takes two. */
export function clip(text: string, width: number): string {
  if (stringWidth(text) <= width) return text;
  let kept = '';
  let room = width - 1;
  for (const { segment } of graphemes.segment(text)) {
    room -= stringWidth(segment);
    if (room < 0) break;
    kept += segment;
  }
  return width < 1 ? '' : `${kept}…`;
}
