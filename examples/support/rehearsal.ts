import { mkdtemp, realpath, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startModel, type ModelScript } from 'rxclaude/testing';

/** A scripted model, announced, with the options that point a client at it and away from any account. */
export async function scripted(script: ModelScript) {
  const { env, close } = await startModel(script);
  console.log('The model is scripted: no account is used, and nothing is billed. The CLI and its tools are real.\n');
  return { options: { env, model: 'claude-sonnet-4-6' }, [Symbol.asyncDispose]: close };
}

/** A folder with these files, which goes when it is disposed of. */
export async function temporaryFolder(files: Record<string, string> = {}) {
  const path = await realpath(await mkdtemp(join(tmpdir(), 'rxclaude-example-')));
  for (const [name, content] of Object.entries(files)) await writeFile(join(path, name), content);
  return { path, [Symbol.asyncDispose]: () => rm(path, { recursive: true, force: true }) };
}
