import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { lastValueFrom, toArray, type Observable } from 'rxjs';
import { onTestFinished } from 'vitest';
import { createClaude, type ClaudeError, type ClientOptions } from '../../src/index.js';
import type { ModelScript } from '../../src/testing/model/start-model.js';
import { BINARY, folderWith, MODEL, scriptedModel } from './cli.js';

/** The real client on the real CLI, in a folder of its own, with a scripted model. It closes when the test ends. */
export async function realClaude(script: ModelScript, options: ClientOptions = {}) {
  const model = await scriptedModel(script);
  const cwd = options.cwd ?? folderWith();
  const claude = createClaude({ binary: BINARY, model: MODEL, cwd, ...options, env: { ...model.env, ...options.env } });
  onTestFinished(() => claude.close());
  return { claude, model, cwd };
}

export const bash = (command: string, more?: object) => ({ tools: [{ name: 'Bash', input: { command, ...more } }] });

export const write = (file_path: string, content = 'written') => ({
  tools: [{ name: 'Write', input: { file_path, content } }],
});

export const subagent = (prompt: string, run_in_background: boolean) => ({
  tools: [
    { name: 'Agent', input: { description: 'Help', prompt, subagent_type: 'general-purpose', run_in_background } },
  ],
});

export const all = <T>(source$: Observable<T>) => lastValueFrom(source$.pipe(toArray()));

/** All that a stream emits, and the error that it ends with, if any. */
export function outcomeOf<T>(source$: Observable<T>) {
  const events: T[] = [];
  return new Promise<{ events: T[]; error?: ClaudeError }>((resolve) =>
    source$.subscribe({
      next: (event) => events.push(event),
      error: (error) => resolve({ events, error }),
      complete: () => resolve({ events }),
    }),
  );
}

const orElse = <T>(read: () => T, fallback: T) => {
  try {
    return read();
  } catch {
    return fallback;
  }
};

/** The processes that work in a test's own folder: its CLI, and the tools that the CLI started. Linux only. */
export const processesIn = (folder: string) =>
  readdirSync('/proc')
    .filter((pid) => /^\d+$/.test(pid) && orElse(() => readlinkSync(`/proc/${pid}/cwd`), '') === folder)
    .map((pid) => ({ pid: Number(pid), argv: orElse(() => readFileSync(`/proc/${pid}/cmdline`, 'utf8'), '') }));

/** The pids of the CLIs that work in a test's own folder. */
export const clisIn = (folder: string) =>
  processesIn(folder).flatMap(({ pid, argv }) => (argv.includes('--input-format=stream-json') ? pid : []));
