import { basename } from 'node:path';
import { asyncScheduler, defer, type Observable } from 'rxjs';
import type { ClaudeEvent } from '../../events/claude-event.js';
import { textOf } from '../../events/text-of.js';
import type { FakeProcess, FakeRun } from './log.js';
import { memoryStorage } from './storage.js';
import type { FakeScript } from './script.js';

/** A conversation, which outlives its processes. */
export interface StoredConversation {
  readonly id: string;
  readonly events: ClaudeEvent[];
  /** The ids of its messages and calls, and how often each has been used. */
  readonly usedIds: Map<string, number>;
  totalUsd: number;
}

/** Ids differ from fake to fake, since a budget that two of them share counts each id once. */
let worlds = 0;

const hex = (count: number, length: number): string => count.toString(16).padStart(length, '0');

/** All that the processes of one fake share: the script, the disk and the log. */
export class World {
  readonly runs: FakeRun[] = [];
  readonly processes: FakeProcess[] = [];
  readonly conversations = new Map<string, StoredConversation>();
  readonly storage = memoryStorage(
    (id) => this.find(id)?.events,
    () => [...this.conversations.keys()].at(-1),
  );
  readonly #retried = new Set<FakeRun>();
  readonly #number = ++worlds;
  #ids = 0;

  constructor(private readonly script: FakeScript) {}

  readonly newId = (): string => `${hex(this.#number, 8)}-0000-4000-8000-${hex(++this.#ids, 12)}`;

  find(idOrPath: string): StoredConversation | undefined {
    return this.conversations.get(basename(idOrPath, '.jsonl'));
  }

  startRun(sent: FakeRun['sent'], sessionId: string): FakeRun {
    const canRetry = (run: FakeRun): boolean =>
      run.outcome !== 'running' && run.outcome !== 'completed' && !this.#retried.has(run);
    const last = this.runs.findLast((run) => run.sessionId === sessionId);
    const prompt = sent === 'continue' && last && canRetry(last) ? last.prompt : textOf(sent);
    const isEarlierAttempt = (run: FakeRun | undefined): boolean => run?.prompt === prompt && canRetry(run);
    const earlier = isEarlierAttempt(last) ? last : this.runs.findLast(isEarlierAttempt);
    if (earlier) this.#retried.add(earlier);
    const attempt = (earlier?.attempt ?? 0) + 1;
    const start = { prompt, sent, attempt, sessionId, startedAt: asyncScheduler.now() };
    const run: FakeRun = { ...start, outcome: 'running', costUsd: 0, tools: [], answers: [] };
    this.runs.push(run);
    return run;
  }

  reply$({ prompt, attempt }: FakeRun): Observable<ClaudeEvent> {
    return defer(() => (typeof this.script === 'function' ? this.script(prompt, attempt) : this.script));
  }
}
