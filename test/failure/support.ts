import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { AsyncSubject, firstValueFrom } from 'rxjs';
import type { ClaudeEvent } from 'rxclaude';
import { clisIn } from '../support/client.js';

/** What this many whole replies of the scripted model cost. */
export const priceOf = (replies: number) => (replies * 3) / 1000;

export const call = (name: string, input: object = {}) => ({ tools: [{ name, input }] });

/** Something that one part of a test waits for, and another lets happen. */
export function latch() {
  const opened$ = new AsyncSubject<void>();
  return { opened: firstValueFrom(opened$), open: () => (opened$.next(), opened$.complete()) };
}

export const killClisIn = (folder: string) => clisIn(folder).forEach((pid) => process.kill(pid, 'SIGKILL'));

/** The lines that a test's tools have appended to `log`. */
export const logIn = (folder: string) =>
  existsSync(join(folder, 'log')) ? readFileSync(join(folder, 'log'), 'utf8').trim().split('\n') : [];

export const retriesIn = (events: ClaudeEvent[]) => events.filter((event) => event.type === 'retry');
