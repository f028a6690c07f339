import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { folderWith, scriptedModel } from '../../test/support/cli.js';
import { bash } from '../../test/support/client.js';
import { script } from '../../test/support/script.js';

const startDemo = script('examples/demo/main.ts');

test("it fixes the bug with no input, and neither the user's settings nor their variables can redirect it", async () => {
  const account = await scriptedModel(() => 'This would have been billed.');
  const { ANTHROPIC_BASE_URL } = account.env;
  const settings = JSON.stringify({ env: { ANTHROPIC_BASE_URL } });
  const [HOME, TMPDIR] = [folderWith({ '.claude/settings.json': settings }), folderWith()];
  const CLAUDE_CONFIG_DIR = folderWith({ 'settings.json': settings });

  const { status, output } = await startDemo({ env: { HOME, TMPDIR, CLAUDE_CONFIG_DIR, ANTHROPIC_BASE_URL } }).ended;

  expect(output).toMatch(/^The model is scripted.*FAIL.*\? Edit.*Allowed by the demo.*✓ Edit.*PASS.*Fixed: /s);
  expect(output).toMatch(/\$0\.0030 so far.*\$0\.0060 so far.*Tool calls: 4\. Cost: \$0\.0120/s);
  expect([status, account.requests]).toEqual([0, []]);
  expect(readdirSync(TMPDIR).filter((name) => name.startsWith('rxclaude'))).toEqual([]);
});

test('with a prompt it uses the account in its environment, and asks before each call', async () => {
  const account = await scriptedModel([bash('touch one'), bash('touch two'), 'Half \u001b[2Jdone.']);
  const demo = startDemo({ args: ['Make two files'], env: account.env });

  await demo.reply(/touch one.*Allow\?/s, 'y');
  await demo.reply(/touch two.*Allow\?/s, '');
  const { status, output } = await demo.ended;

  expect(output).toMatch(/^This runs on your own account.*✓ Bash touch one.*✗ Bash touch two.*Half \[2Jdone/s);
  expect([status, account.requests[0]?.prompt]).toEqual([0, 'Make two files']);
});

test('a failure is one line, and an exit code', async () => {
  const account = await scriptedModel(() => ({ status: 403 }));

  const { status, output } = await startDemo({ args: ['Hi'], env: account.env }).ended;

  expect([status, output]).toEqual([1, expect.stringMatching(/\nauth: .*claude auth login.*\n$/)]);
});
