import { availableParallelism } from 'node:os';
import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

const src = fileURLToPath(new URL('src', import.meta.url));

export default defineConfig({
  resolve: {
    alias: [
      { find: /^rxclaude$/, replacement: `${src}/index.ts` },
      { find: /^rxclaude\/(\w+)$/, replacement: `${src}/$1/index.ts` },
    ],
  },
  test: {
    include: ['{test,marbles,examples}/**/*.test.{ts,tsx}'],
    setupFiles: ['test/support/clean-env.ts'],
    // These only catch a hang. Nothing is asserted about speed.
    testTimeout: 120_000,
    hookTimeout: 240_000,
    expect: { requireAssertions: true, poll: { timeout: 30_000, interval: 20 } },
    // Many tests wait on a process or a timer, so a small machine is kept busy with more workers than cores.
    maxWorkers: Math.max(availableParallelism(), 4),
  },
});
