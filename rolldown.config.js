// Node loads each module file by itself, and the library has over a hundred, which would double its import time. So
// they are joined into a few. Dependencies stay outside, nothing is minified, and the declarations come from tsc.
import { readFileSync } from 'node:fs';
import { defineConfig } from 'rolldown';

const { exports, bin } = JSON.parse(readFileSync('package.json', 'utf8'));
const entries = [...Object.values(exports), ...Object.values(bin)].flatMap(
  (file) => /dist\/(.*)\.js$/.exec(file)?.[1] ?? [],
);

// Each group takes along what it imports, but for what an earlier group has and what is imported late.
const groups = [
  { name: 'operators', test: /src[\\/]operators[\\/]index/ },
  { name: 'client', test: /src[\\/]index/ },
  // Apart from the server's half, so that a page's bundle has no zod.
  { name: 'browser', test: /src[\\/]web[\\/]connect-session/ },
  { name: 'server', test: /src[\\/]web[\\/]serve-session/ },
];

export default defineConfig({
  input: Object.fromEntries(entries.map((name) => [name, `./src/${name}.ts`])),
  external: /^(?![./]|\w:[\\/])/,
  platform: 'neutral',
  transform: { target: 'node20' },
  output: {
    dir: 'dist',
    cleanDir: true,
    chunkFileNames: 'chunks/[name].js',
    minifyInternalExports: false,
    codeSplitting: { groups },
  },
});
