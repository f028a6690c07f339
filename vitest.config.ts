import { availableParallelism } from 'node:os';
import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

const src = fileURLToPath(new URL('src', import.meta.url));

/** Tests that start no CLI, browser or compiler. Most run in virtual time. */
const FAST = [
  'marbles/*.test.ts',
  'test/budget/{bound,forecast,ledger}.test.ts',
  'test/conversation/builder.test.ts',
  'test/errors/{backoff,classify-turn}.test.ts',
  'test/events/*.test.ts',
  'test/faults/{interleavings,protocol,timers}.test.ts',
  'test/testing/fake-*.test.ts',
  'test/turns/step.test.ts',
  'test/web/{connect-session,serve-session}.test.ts',
];

export default defineConfig({
  resolve: {
    alias: [
      { find: /^rxclaude$/, replacement: `${src}/index.ts` },
      { find: /^rxclaude\/(\w+)$/, replacement: `${src}/$1/index.ts` },
    ],
  },
  test: {
    projects: [
      { extends: true, test: { name: 'fast', include: FAST } },
      {
        extends: true,
        test: {
          name: 'slow',
          include: ['{test,examples}/**/*.test.{ts,tsx}'],
          exclude: ['**/node_modules/**', ...FAST],
        },
      },
    ],
    setupFiles: ['test/support/clean-env.ts'],
    // These only catch a hang. Nothing is asserted about speed.
    testTimeout: 120_000,
    hookTimeout: 240_000,
    expect: { requireAssertions: true, poll: { timeout: 30_000, interval: 20 } },
    // Many tests wait on a process or a timer, so a small machine is kept busy with more workers than cores.
    maxWorkers: Math.max(availableParallelism(), 4),
  },
});
