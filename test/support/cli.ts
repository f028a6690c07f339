import { mkdirSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { compare } from 'compare-versions';
import { onTestFinished } from 'vitest';
import { startModel, type ModelScript } from '../../src/testing/model/start-model.js';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));

const PINNED = join(ROOT, 'node_modules/@anthropic-ai/claude-code/bin/claude.exe');

/** The CLI under test: the pinned dev dependency, unless another release is being tried. */
export const BINARY = process.env.RXCLAUDE_TEST_BINARY ?? PINNED;

const versionOf = (binary: string) => JSON.parse(readFileSync(join(binary, '../../package.json'), 'utf8')).version;

/** Releases before the pinned one lack `mcp list --json`, and read some typed files differently. */
export const IS_OLDER_CLI = compare(versionOf(BINARY), versionOf(PINNED), '<');

/** A full id, since aliases move between releases. A default scripted reply costs $0.003 on it. */
export const MODEL = 'claude-sonnet-4-6';

/** A new folder holding these files. It goes with the test file's own temporary folder. */
export function folderWith(files: Record<string, string | Buffer> = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'dir-'));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

/** A scripted model that closes when the test ends. */
export async function scriptedModel(script: ModelScript) {
  const model = await startModel(script);
  onTestFinished(() => model.close());
  return model;
}
