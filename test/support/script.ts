import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { BINARY, folderWith, ROOT } from './cli.js';

interface Start {
  args?: string[];
  env?: Readonly<Record<string, string>>;
  cwd?: string;
  /** A command that is given Node's command line, and runs it. */
  through?: string[];
}

/** Bundles a script once for a test file, and gives a function that starts it as a shell would, in a group of its own. */
export function script(path: string) {
  // Under node_modules, so that the bundle finds its packages.
  const cache = join(ROOT, 'node_modules/.cache');
  let outdir: string;
  beforeAll(async () => {
    mkdirSync(cache, { recursive: true });
    outdir = mkdtempSync(join(cache, 'script-'));
    await build({
      entryPoints: { main: join(ROOT, path) },
      outdir,
      outExtension: { '.js': '.mjs' },
      bundle: true,
      splitting: true,
      format: 'esm',
      platform: 'node',
      target: 'node20',
      packages: 'external',
    });
  });
  afterAll(() => rmSync(outdir, { recursive: true, force: true }));

  return ({ args = [], env, cwd = folderWith(), through = [] }: Start = {}) => {
    const [file, ...words] = [...through, process.execPath, join(outdir, 'main.mjs'), ...args];
    const child = spawn(file!, words, {
      cwd,
      env: { ...process.env, RXCLAUDE_BINARY: BINARY, ...env },
      detached: true,
    });
    onTestFinished(() => void child.kill('SIGKILL'));
    let output = '';
    for (const stream of [child.stdout, child.stderr])
      stream.setEncoding('utf8').on('data', (text) => (output += text));
    return {
      child,
      cwd,
      output: () => output,
      /** Types a line once the output matches. */
      async reply(to: RegExp, line: string) {
        await expect.poll(() => output).toMatch(to);
        child.stdin.write(`${line}\n`);
      },
      ctrlC: () => process.kill(-child.pid!, 'SIGINT'),
      ended: once(child, 'close').then(([code, signal]) => ({ status: code ?? signal, output })),
    };
  };
}
