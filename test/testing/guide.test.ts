// Runs the examples of the testing guide, each of which declares a test of its own.
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { BINARY, ROOT } from '../support/cli.js';

process.env.RXCLAUDE_BINARY = BINARY;

const guide = readFileSync(join(ROOT, 'docs/testing.md'), 'utf8');
const examples = [...guide.matchAll(/^```ts\n(.*?)^```/gms)].map(([, code]) => code!);

// Inside the project, where their imports resolve.
mkdirSync(join(ROOT, 'temp'), { recursive: true });
const folder = mkdtempSync(join(ROOT, 'temp/guide-'));
try {
  for (const [index, code] of examples.entries()) {
    writeFileSync(join(folder, `${index}.ts`), code);
    await import(join(folder, `${index}.ts`));
  }
} finally {
  rmSync(folder, { recursive: true });
}

test('each example of the guide is a test of under 20 lines', () => {
  expect(examples).not.toEqual([]);
  expect(examples.filter((code) => !/^test\(/m.test(code) || code.split('\n').length > 20)).toEqual([]);
});
