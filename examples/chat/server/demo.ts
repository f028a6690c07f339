import { mkdir, mkdtemp, realpath, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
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
};

/** A small project with a bug, and a scripted model that knows it. The CLI and its tools are the real ones. */
export async function startDemo(): Promise<{ options: ClientOptions; close(): Promise<void> }> {
  const home = await realpath(await mkdtemp(join(tmpdir(), 'rxclaude-chat-')));
  const cwd = join(home, 'shop');
  await mkdir(cwd);
  for (const [name, text] of Object.entries(FILES)) await writeFile(join(cwd, name), text);
  const model = await startModel(demoScript(join(cwd, 'cart.mjs')));
  return {
    options: { cwd, model: 'claude-sonnet-4-6', inheritEnv: ['PATH'], env: { ...model.env, HOME: home } },
    async close() {
      await model.close();
      await rm(home, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}
