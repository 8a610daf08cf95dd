// Follows the system's theme until the person switches it. The choice holds on every page.
import { part } from './dom.ts';

const { dataset } = document.documentElement;

part(document, '#theme').addEventListener('click', () => {
  const isDark = dataset.theme ? dataset.theme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
  dataset.theme = isDark ? 'light' : 'dark';
  localStorage.setItem('theme', dataset.theme);
});

const chosen = localStorage.getItem('theme');
if (chosen) dataset.theme = chosen;
