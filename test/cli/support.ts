import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { build } from 'esbuild';
import { execa, type Options } from 'execa';
import type { ModelScript } from '../../src/testing/model/start-model.js';
import { join as shellJoin } from 'shlex';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { offline } from '../commands/support.js';
import { BINARY, folderWith, MODEL, ROOT, scriptedModel } from '../support/cli.js';

/** Bundles a program for this test file. Two levels below the root, it finds package.json as the built one does. */
export function bundled(entry: string) {
  const outfile = join(ROOT, 'node_modules/.cache', `rxclaude-${crypto.randomUUID()}.mjs`);
  beforeAll(async () => {
    mkdirSync(dirname(outfile), { recursive: true });
    const format = { bundle: true, packages: 'external', platform: 'node', format: 'esm' } as const;
    await build({ entryPoints: [join(ROOT, entry)], outfile, ...format });
  });
  afterAll(() => rmSync(outfile, { force: true }));
  return outfile;
}

/** A folder to work in, and the variables that lead to a scripted model. The CLI's first-run questions are answered. */
export async function workplace(script: ModelScript, files: Record<string, string | Buffer> = {}) {
  const [model, cwd] = [await scriptedModel(script), folderWith(files)];
  const answers = {
    hasCompletedOnboarding: true,
    projects: { [cwd]: { hasTrustDialogAccepted: true } },
    customApiKeyResponses: { approved: [model.env.ANTHROPIC_API_KEY], rejected: [] },
  };
  writeFileSync(join(model.env.CLAUDE_CONFIG_DIR, '.claude.json'), JSON.stringify(answers));
  const env = { ...(await offline()).env, ...model.env, RXCLAUDE_BINARY: BINARY, RXCLAUDE_MODEL: MODEL };
  return { model, cwd, env };
}

export function start(file: string, args: readonly string[], { cwd, env, input }: Options = {}) {
  const given = { cwd: cwd ?? folderWith(), env: env ?? {}, input: input ?? '' };
  const running = execa(process.execPath, [file, ...args], { ...given, reject: false, stripFinalNewline: false });
  onTestFinished(() => void running.kill());
  return running;
}

/** Runs a program under a pseudo-terminal. */
export function onTerminal(file: string, args: readonly string[], { cwd, env }: { cwd: string; env: object }) {
  const line = `stty cols 120 rows 40; exec ${shellJoin([process.execPath, file, ...args])}`;
  const running = execa('script', ['-qefc', line, '/dev/null'], { cwd, env: { ...env, TERM: 'xterm' }, reject: false });
  onTestFinished(() => void running.kill());
  let written = '';
  running.stdout.setEncoding('utf8').on('data', (text) => (written += text));
  // A full-screen program moves the cursor in place of writing spaces.
  const squeezed = (text: string) => stripVTControlCharacters(text).replace(/\s/g, '');
  return {
    written: () => written,
    shows: (text: string) => expect.poll(() => squeezed(written)).toContain(squeezed(text)),
    type: (keys: string) => running.stdin.write(keys),
    exitCode: async () => (await running).exitCode,
  };
}
