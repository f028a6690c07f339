import { mkdir, mkdtemp, realpath, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import type { ClientOptions } from 'rxclaude';
import { startModel } from 'rxclaude/testing';
import { demoScript } from './script.js';

const FILES = {
  'cart.mjs': `export function total(items) {
  let cents = 0;
  for (const item of items) {
    cents += item.price;
  }
  return cents;
}
`,
  'cart.test.mjs': `import assert from 'node:assert';
import { test } from 'node:test';
import { total } from './cart.mjs';

test('counts quantities', () => assert.equal(total([{ price: 250, quantity: 3 }]), 750));
`,
  'build.mjs': `import { setTimeout } from 'node:timers/promises';

for (let part = 1; part <= 8; part++) console.log(await setTimeout(1000, \`Bundled part \${part} of 8\`));
console.log('The build is done');
`,
};

/**
 * A small project with a bug, and a scripted model that knows it. The CLI and its tools are the real ones.
 * Everything is in a temporary folder, unless one to keep is given.
 */
export async function startDemo(kept?: string): Promise<{ options: ClientOptions; close(): Promise<void> }> {
  const home = kept ?? (await mkdtemp(join(tmpdir(), 'rxclaude-chat-')));
  const isNew = await mkdir(join(home, 'shop'), { recursive: true });
  const cwd = await realpath(join(home, 'shop'));
  if (isNew) for (const [name, text] of Object.entries(FILES)) await writeFile(join(cwd, name), text);
  const model = await startModel(demoScript(join(cwd, 'cart.mjs')));
  const env = { ...model.env, HOME: resolve(home), CLAUDE_CONFIG_DIR: resolve(home, '.claude') };
  return {
    options: { cwd, model: 'claude-sonnet-4-6', inheritEnv: ['PATH'], env },
    async close() {
      await model.close();
      if (kept === undefined) await rm(home, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}
