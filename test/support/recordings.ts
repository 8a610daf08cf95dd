import { fileURLToPath } from 'node:url';

export const fixture = (path: string) => fileURLToPath(new URL(`../fixtures/${path}`, import.meta.url));

export const RECORDINGS = fixture('recordings');
export const hasRecordings = true;
