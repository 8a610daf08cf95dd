import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { inRepository } from '../generated.ts';

interface Service {
  image: string;
  command: string[];
  entrypoint: string[];
  environment: Record<string, string>;
  ports?: string[];
  volumes: string[];
  healthcheck?: { test?: string[] };
  networks?: { default: { aliases: string[] } };
}

export const { services, volumes }: { services: Record<string, Service>; volumes: Record<string, null> } = parse(
  readFileSync(inRepository('docker-compose.yml'), 'utf8'),
  { merge: true },
);
