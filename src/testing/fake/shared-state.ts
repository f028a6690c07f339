import { basename } from 'node:path';
import { asyncScheduler, defer, map } from 'rxjs';
import type { ClaudeEvent } from '../../index.js';
import { NOTE_MARK, textOf } from '../../internal.js';
import { build } from '../builders/index.js';
import { freshIds } from './fresh-ids.js';
import type { FakeProcess, FakeRun, FakeRunOptions } from './log.js';
import { Playback } from './playback.js';
import type { FakeScript } from './script.js';
import { MemoryDisk } from './storage.js';

/** A conversation, which outlives its processes. */
export interface StoredConversation {
  readonly id: string;
  readonly events: ClaudeEvent[];
  /** The ids of its messages and calls, and how often each has been used. */
  readonly usedIds: Map<string, number>;
  totalUsd: number;
}

/** Ids differ from fake to fake, since a budget that two of them share counts each id once. */
let fakes = 0;

const hex = (count: number, length: number): string => count.toString(16).padStart(length, '0');

/** All that the clients and processes of one fake share: the script, the disk and the log. */
export class SharedState {
  readonly runs: FakeRun[] = [];
  readonly processes: FakeProcess[] = [];
  readonly conversations = new Map<string, StoredConversation>();
  readonly disk = new MemoryDisk({
    eventsOf: (id) => this.find(id)?.events,
    latestId: () => [...this.conversations.keys()].at(-1),
    onTurnStored: (id) => this.#review(id),
  });
  /** For each conversation, the script that was stopped while the client still has its turn in store. */
  readonly #resumable = new Map<string, Playback>();
  readonly #retried = new Set<FakeRun>();
  readonly #number = ++fakes;
  #ids = 0;

  constructor(private readonly script: FakeScript) {}

  readonly newId = (): string => `${hex(this.#number, 8)}-0000-4000-8000-${hex(++this.#ids, 12)}`;

  find(idOrPath: string): StoredConversation | undefined {
    return this.conversations.get(basename(idOrPath, '.jsonl'));
  }

  /** The run of this conversation that waits for the CLI to take up a deferred call. */
  deferredIn({ id }: StoredConversation): Playback | undefined {
    const playback = this.#resumable.get(id);
    return playback?.deferred && playback;
  }

  /** The script that answers a message: the one that was suspended for the client's word to go on, and else a new one. */
  playbackFor(
    conversation: StoredConversation,
    uuid: string,
    sent: FakeRun['sent'],
    options: FakeRunOptions,
    notes: string,
  ): Playback {
    const isNote = textOf(sent).startsWith(NOTE_MARK);
    const stopped = this.#resumable.get(conversation.id);
    if (isNote && stopped) return this.resumeRun(stopped);
    if (stopped && notes.startsWith(NOTE_MARK)) {
      // A steering prompt has come in place of the word to go on.
      conversation.events.push(build.prompt(sent, { id: uuid, joined: true }));
      const playback = this.resumeRun(stopped);
      playback.join(textOf(sent));
      return playback;
    }
    stopped?.stop();
    this.#resumable.delete(conversation.id);

    const history = conversation.events.flatMap((event) => (event.type === 'prompt' ? textOf(event.content) : []));
    if (!isNote) conversation.events.push(build.prompt(sent, { id: uuid }));
    const run = this.#startRun(sent, isNote || sent === 'continue', conversation.id, options);
    const playback = new Playback(run);
    const context = { ...options, history, joined$: playback.joined$.asObservable() };
    const { script } = this;
    const reply$ = defer(() => (typeof script === 'function' ? script(run.prompt, run.attempt, context) : script));
    playback.start(reply$.pipe(map(freshIds(conversation.usedIds))));
    return playback;
  }

  resumeRun(playback: Playback): Playback {
    this.#resumable.delete(playback.run.sessionId);
    playback.run.outcome = 'running';
    delete playback.run.endedAt;
    return playback;
  }

  endRun(playback: Playback, outcome: FakeRun['outcome']): void {
    const { sessionId } = Object.assign(playback.run, { outcome, endedAt: asyncScheduler.now() });
    const isLatest = this.runs.findLast((run) => run.sessionId === sessionId) === playback.run;
    if (!isLatest || (outcome !== 'stopped' && outcome !== 'suspended')) return playback.stop();
    this.#resumable.set(sessionId, playback);
    this.#review(sessionId);
  }

  /** To the CLI a suspension looks like a stop. Only what the client has stored tells them apart. */
  #review(id: string): void {
    const playback = this.#resumable.get(id);
    const turn = this.disk.storedTurn(id);
    if (!playback || turn === 'live') return;
    playback.run.outcome = turn === 'paused' ? 'suspended' : 'stopped';
    if (turn === 'paused') return;
    playback.stop();
    this.#resumable.delete(id);
  }

  #startRun(sent: FakeRun['sent'], continues: boolean, sessionId: string, options: FakeRunOptions): FakeRun {
    const canRetry = (run: FakeRun): boolean =>
      run.outcome !== 'running' && run.outcome !== 'completed' && !this.#retried.has(run);
    const last = this.runs.findLast((run) => run.sessionId === sessionId);
    const prompt = continues && last && canRetry(last) ? last.prompt : textOf(sent);
    const isEarlierAttempt = (run: FakeRun | undefined): boolean => run?.prompt === prompt && canRetry(run);
    const earlier = isEarlierAttempt(last) ? last : this.runs.findLast(isEarlierAttempt);
    if (earlier) this.#retried.add(earlier);
    const attempt = (earlier?.attempt ?? 0) + 1;
    const start = { prompt, sent, attempt, sessionId, options, startedAt: asyncScheduler.now() };
    const run: FakeRun = {
      ...start,
      outcome: 'running',
      costUsd: 0,
      tools: [],
      answers: [],
      elicitations: [],
      joined: [],
    };
    this.runs.push(run);
    return run;
  }
}
