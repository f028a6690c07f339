import { join } from 'node:path';
import { build } from 'esbuild';
import { expect, test } from 'vitest';
import { ROOT } from '../support/cli.js';

test('rxclaude/operators needs no package but rxjs and an LRU', async () => {
  const { metafile } = await build({
    entryPoints: [join(ROOT, 'src/operators/index.ts')],
    bundle: true,
    format: 'esm',
    packages: 'external',
    write: false,
    metafile: true,
  });
  const imported = Object.values(metafile.outputs).flatMap(({ imports }) => imports.map(({ path }) => path));
  expect(new Set(imported)).toEqual(new Set(['rxjs', 'quick-lru']));
});
