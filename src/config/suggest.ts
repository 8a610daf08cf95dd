import leven from 'leven';

/** Names the choice that `word` is probably a typo of, or else lists the choices. */
export function suggest(word: string, choices: readonly string[]): string {
  const typed = lettersOf(word);
  const [nearest] = choices
    .map((choice) => ({ choice, edits: leven(typed, lettersOf(choice)) }))
    .filter(({ choice, edits }) => edits <= Math.max(2, choice.length / 4) || choice.startsWith(word))
    .sort((a, b) => a.edits - b.edits);
  return nearest ? `Did you mean "${nearest.choice}"?` : `Use one of: ${choices.join(', ')}.`;
}

/** Makes stateDir, state-dir and state_dir the same word. */
function lettersOf(word: string): string {
  return word.toLowerCase().replace(/[-_]/g, '');
}
