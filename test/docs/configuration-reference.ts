// The table of docs/configuration.md, from the schema.
import { z } from 'zod';
import { configSchema } from '../../src/config/schema.ts';

interface Key {
  description?: string;
  default?: unknown;
  properties?: Record<string, Key>;
  additionalProperties?: Key | boolean;
}

function rows(keys: Record<string, Key> = {}, prefix = ''): string[] {
  return Object.entries(keys).flatMap(([name, key]) => {
    const isPlain = key.default !== undefined && typeof key.default !== 'object';
    const byName = typeof key.additionalProperties === 'object' ? key.additionalProperties.properties : undefined;
    return [
      `| \`${prefix}${name}\` | ${isPlain ? `\`${key.default}\`` : ''} | ${key.description ?? ''} |`,
      ...rows(key.properties, `${prefix}${name}.`),
      ...rows(byName, `${prefix}${name}.NAME.`),
    ];
  });
}

export function configurationReference(): string {
  const { properties } = z.toJSONSchema(configSchema('.'), { io: 'input', unrepresentable: 'any' }) as Key;
  return ['## Keys', '', '| Key | Default | Meaning |', '| --- | --- | --- |', ...rows(properties)].join('\n');
}
