import { expect, test } from 'vitest';
import { script } from '../../test/support/script.js';

const startChat = script('examples/terminal-chat/main.ts');

test('a chat remembers its turns, asks before a command, and outlives a refusal and a Ctrl-C', async () => {
  const chat = startChat();

  await chat.reply(/^The model is scripted.*> $/s, 'hello');
  await chat.reply(/message 1.*> $/s, 'note: milk');
  await chat.reply(/echo 'milk'.*Allow\?/s, 'y');
  await chat.reply(/✓ Bash.*Saved\..*> $/s, 'note: eggs');
  await chat.reply(/echo 'eggs'.*Allow\?/s, 'n');
  await chat.reply(/✗ Bash.*will not save it.*> $/s, 'note: tea');
  await expect.poll(chat.output).toMatch(/echo 'tea'.*Allow\?/s);
  chat.ctrlC();
  await chat.reply(/Interrupted\..*> $/s, 'note: jam');
  await chat.reply(/echo 'jam'.*Allow\?/s, 'y');
  await expect.poll(chat.output).toMatch(/✓ Bash echo 'jam'.*> $/s);
  chat.child.stdin.end();

  expect(await chat.ended).toEqual({ status: 0, output: expect.stringMatching(/This chat cost \$0\.0240\.\n$/) });
});
