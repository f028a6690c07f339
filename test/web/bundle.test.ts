import { gzipSync } from 'node:zlib';
import { build } from 'esbuild';
import { expect, test } from 'vitest';
import { ROOT } from '../support/cli.js';

test('textDeltas, toConversation and connectSession fit in 16 KB for a browser, without zod', async () => {
  const contents = `export { textDeltas, toConversation } from 'rxclaude/operators';
    export { connectSession } from 'rxclaude/web';`;
  const { outputFiles, metafile } = await build({
    stdin: { contents, resolveDir: ROOT },
    absWorkingDir: ROOT,
    tsconfig: 'tsconfig.json',
    platform: 'browser',
    format: 'esm',
    external: ['rxjs'],
    bundle: true,
    minify: true,
    write: false,
    metafile: true,
  });
  const bundled = Object.keys(Object.values(metafile.outputs)[0]!.inputs);
  expect(bundled).toContain('src/web/connect-session.ts');
  expect(bundled.filter((path) => path.includes('zod'))).toEqual([]);
  expect(gzipSync(outputFiles[0]!.contents).length).toBeLessThanOrEqual(16_000);
});
