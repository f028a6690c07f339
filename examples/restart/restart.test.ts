import { expect, test } from 'vitest';
import { script } from '../../test/support/script.js';

const startExample = script('examples/restart/main.ts');

test('a task outlives a drain and a kill, with its approval under one id, and each command runs once', async () => {
  const { status, output } = await startExample().ended;

  expect(output).toMatch(/first: Drained, with 1 suspended\..*second: Resuming\./s);
  expect(output).toMatch(/second: Waiting for approval (\w+): sh publish\.sh.*third: Waiting for approval \1:/s);
  expect(output).toMatch(/third: Answer: It is built and published\..*0 suspended.*What ran: build, publish\.\n$/s);
  expect(status).toBe(0);
});
