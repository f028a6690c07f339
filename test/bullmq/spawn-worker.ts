import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { buildSync } from 'esbuild';
import type { ClientOptions } from 'rxclaude';
import type { WorkerOptions } from 'rxclaude/bullmq';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));

/** Bundles the worker's program into a folder, since a bundle starts far sooner than TypeScript does. */
export function bundleWorker(folder: string) {
  const outfile = join(folder, 'worker.mjs');
  symlinkSync(join(ROOT, 'node_modules'), join(folder, 'node_modules'), 'junction');
  const entryPoints = [join(ROOT, 'test/bullmq/worker-process.ts')];
  buildSync({ entryPoints, outfile, bundle: true, packages: 'external', platform: 'node', format: 'esm' });
  return outfile;
}

export async function spawnWorker(bundle: string, client: ClientOptions, worker: WorkerOptions, env = process.env) {
  const args = [bundle, JSON.stringify({ client, worker })];
  const child = spawn(process.execPath, args, { env, stdio: ['pipe', 'pipe', 'inherit'] });
  const exitCode = once(child, 'exit').then(([code]) => code as number | null);
  await Promise.race([once(child.stdout, 'data'), exitCode.then(() => Promise.reject(new Error('No worker.')))]);
  return {
    pid: child.pid!,
    kill: () => void child.kill('SIGKILL'),
    close: () => (child.stdin.end(), exitCode),
  };
}
