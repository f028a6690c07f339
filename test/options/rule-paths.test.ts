import { join } from 'node:path';
import type { QueryOptions } from 'rxclaude';
import { expect, test } from 'vitest';
import { folderWith } from '../support/cli.js';
import { realClaude } from '../support/client.js';

/** Whether a run in `work` can read the file. */
async function reads(file: string, options: QueryOptions) {
  const root = folderWith({ 'work/keys/key': 'SECRET', 'beside/key': 'SECRET' });
  const script = [{ tools: [{ name: 'Read', input: { file_path: join(root, file) } }] }, 'Done.'];
  const { claude, model } = await realClaude(script, { cwd: join(root, 'work'), allowedTools: ['Read'] });
  await claude.ask('Read it', options);
  return JSON.stringify(model.requests.at(-1)?.toolResults).includes('SECRET');
}

const GIVEN_AS = {
  disallowedTools: (rule: string) => ({ disallowedTools: [rule] }),
  'a deny rule in settings': (rule: string) => ({ settings: { permissions: { deny: [rule] } } }),
  'an ask rule in settings': (rule: string) => ({ settings: { permissions: { ask: [rule] } } }),
};

test.for(Object.entries(GIVEN_AS))('as %s, a path with one slash starts at the working folder', async ([, given]) => {
  expect(await reads('work/keys/key', given('Read(/keys/**)'))).toBe(false);
  expect(await reads('beside/key', given('Read(/keys/**)'))).toBe(true);
});

test.for(Object.entries(GIVEN_AS))('as %s, a path that leads out of it is refused', async ([, given]) => {
  await expect(reads('beside/key', given('Read(../beside/**)'))).rejects.toMatchObject({ code: 'invalid_options' });
});
