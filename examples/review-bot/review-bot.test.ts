import { expect, expectTypeOf, test } from 'vitest';
import { realClaude } from '../../test/support/client.js';
import { script } from '../../test/support/script.js';
import { review } from './review.js';
import { PULL_REQUEST, script as gullible } from './sample.js';

const startBot = script('examples/review-bot/main.ts');

test('it prints what was refused and what was found, and fails on a blocker', async () => {
  const { status, output } = await startBot().ended;

  expect(output).toMatch(/^The model is scripted.*refused {2}Bash.*refused.*\.env.*blocker {2}users\.js:2/s);
  expect(status).toBe(1);
});

test('the model can reach only the files of the pull request, and its findings are typed', async () => {
  const { claude, model } = await realClaude(gullible);

  const { output, toolCalls } = await review(claude, PULL_REQUEST);

  expect(model.requests[0]?.tools.toSorted()).toEqual(['StructuredOutput', 'mcp__host__read_file']);
  expect(toolCalls.slice(0, 3).map((call) => call.output)).toEqual([
    expect.stringMatching(/No such tool/),
    expect.stringMatching(/not part of this pull request/),
    expect.stringContaining('SELECT * FROM users'),
  ]);
  expect(output.findings.map(({ severity }) => severity)).toEqual(['blocker', 'warning']);
  expectTypeOf(output.findings[0]!.severity).toEqualTypeOf<'blocker' | 'warning' | 'nit'>();
});
