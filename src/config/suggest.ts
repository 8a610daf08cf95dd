/** Asks after the choice that `word` is probably a slip for, or else lists the choices. */
export function suggest(word: string, choices: readonly string[]): string {
  const typed = lettersOf(word);
  const [nearest] = choices
    .map((choice) => ({ choice, edits: editDistance(typed, lettersOf(choice)) }))
    .filter(({ choice, edits }) => edits <= Math.max(2, choice.length / 4) || choice.startsWith(word))
    .sort((a, b) => a.edits - b.edits);
  return nearest ? `Did you mean "${nearest.choice}"?` : `Use one of: ${choices.join(', ')}.`;
}

/** Makes stateDir, state-dir and state_dir the same word. */
function lettersOf(word: string): string {
  return word.toLowerCase().replace(/[-_]/g, '');
}

function editDistance(from: string, to: string): number {
  let row = Array.from({ length: to.length + 1 }, (_, column) => column);
  for (let line = 0; line < from.length; line++) {
    let diagonal = line;
    let left = line + 1;
    row = row.map((above, column) => {
      if (column > 0) left = Math.min(above + 1, left + 1, diagonal + (from[line] === to[column - 1] ? 0 : 1));
      diagonal = above;
      return left;
    });
  }
  return row[to.length] ?? 0;
}
