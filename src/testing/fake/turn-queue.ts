import { concatMap, EMPTY, from, ignoreElements, of, Subscription, tap, type Observable } from 'rxjs';
import type { HookOutput, ResultEvent } from '../../index.js';
import { textOf } from '../../internal.js';
import { build } from '../builders/index.js';
import type { Cli } from './cli.js';
import { objection } from './client-requests.js';
import type { FakeRun } from './log.js';
import type { Playback } from './playback.js';
import { Player, type Turns } from './player.js';
import type { Step } from './tool-runner.js';

interface Prompt {
  readonly uuid: string;
  readonly content: FakeRun['sent'];
  /** Whether it may join the running turn. */
  joins: boolean;
}

interface Turn {
  /** A turn that the CLI begins by itself has none. */
  readonly prompt?: Prompt;
  /** Set from the start on a turn that follows a task. */
  player?: Player;
  readonly joined: string[];
  readonly isAfterTask?: boolean;
  /** Set once it has had the go-ahead. */
  isPlaying?: boolean;
}

function outcomeOf({ is_error, terminal_reason, num_turns }: ResultEvent): FakeRun['outcome'] {
  const isStopped =
    /^(aborted|hook_stopped|tool_deferred)/.test(terminal_reason ?? '') || (!terminal_reason && num_turns === 0);
  if (isStopped) return 'stopped';
  return is_error ? 'failed' : 'completed';
}

const notesIn = (answers: readonly HookOutput[]): string =>
  answers.map(({ hookSpecificOutput }) => hookSpecificOutput?.additionalContext ?? '').join('\n');

/** The main agent's turns in one process, one at a time: those of prompts, and those that follow a task. */
export class TurnQueue implements Turns {
  #waiting: Turn[] = [];
  #current: Turn | undefined;
  /** The wait for the go-ahead of the current turn. */
  #opening = Subscription.EMPTY;
  /** Each plays until its turn and its tasks are over. */
  readonly #players = new Set<Player>();
  #isIdle = true;

  constructor(private readonly cli: Cli) {}

  get isInTurn(): boolean {
    return this.#current !== undefined;
  }

  add(prompt: Prompt): void {
    this.#wake();
    this.#announce(prompt.uuid, 'queued');
    this.#waiting.push({ prompt, joined: [] });
    this.#next();
  }

  /** Goes on, unasked, with a run whose call was deferred. */
  takeUp(playback: Playback): void {
    this.#wake();
    this.#current = { joined: [] };
    this.cli.shared.resumeRun(playback);
    this.#play(this.#current, this.#playerOf(playback), '');
  }

  /** Withdraws what the turn has asked of the client, lets `acknowledge` run, and ends it as aborted. */
  interrupt(acknowledge: () => void): void {
    const turn = this.#current;
    for (const { prompt } of this.#waiting) if (prompt) this.#announce(prompt.uuid, 'cancelled');
    const woken = this.#waiting.flatMap(({ player }) => player ?? []);
    this.#waiting = [];
    for (const player of woken) this.#retire(player, 'stopped');
    this.#opening.unsubscribe();
    turn?.player?.play();
    acknowledge();
    const terminal_reason = turn?.player?.tools.isBusy ? 'aborted_tools' : 'aborted_streaming';
    if (turn) this.onResult(build.interruptedResult({ terminal_reason }));
  }

  /** The process has ended, so nothing is written. */
  close(outcome: FakeRun['outcome']): void {
    this.#opening.unsubscribe();
    for (const player of this.#players) player.close(outcome);
    this.#players.clear();
  }

  isPlaying(player: Player): boolean {
    return this.#current?.player === player && this.#current.isPlaying === true;
  }

  beforeRequest$(isAfterDeferredCall: boolean): Step {
    if (isAfterDeferredCall) return this.#goAhead$('Continue from where you left off.', () => {});
    const joining = this.#waiting.filter(({ prompt }) => prompt?.joins);
    return from(joining).pipe(concatMap((waiting) => this.#join$(waiting, waiting.prompt!)));
  }

  onResult(result: ResultEvent): void {
    const turn = this.#current;
    if (!turn) return;
    const { prompt, player, joined, isAfterTask } = turn;
    const denials = player?.tools.denials.splice(0) ?? [];
    this.#current = undefined;
    if (player) this.#retire(player, outcomeOf(result));
    for (const uuid of joined) this.#announce(uuid, 'completed');
    this.cli.emit({
      ...result,
      permission_denials: denials.length > 0 ? denials : (result.permission_denials ?? []),
      total_cost_usd: this.cli.conversation.totalUsd,
      user_message_uuids: prompt ? [prompt.uuid, ...joined] : joined,
      ...(isAfterTask && { origin: { kind: 'task-notification' } }),
    });
    if (prompt) this.#announce(prompt.uuid, result.is_error ? 'cancelled' : 'completed');
    this.#next();
  }

  onTaskEnd(player: Player, wakesAgent: boolean): void {
    // News of a task joins the turn that started it.
    if (this.#hasTurn(player)) return;
    if (wakesAgent) this.#waiting.push({ player, joined: [], isAfterTask: true });
    else this.#retire(player, 'stopped');
    this.#next();
  }

  #hasTurn(player: Player): boolean {
    return [this.#current, ...this.#waiting].some((turn) => turn?.player === player);
  }

  #retire(player: Player, outcome: FakeRun['outcome']): void {
    if (!player.hasTasks && this.#players.delete(player)) player.close(outcome);
  }

  #next(): void {
    if (this.#current) return;
    const turn = this.#waiting.shift();
    if (turn) return this.#begin(turn);
    // The CLI is idle while a command runs, and busy while a subagent does.
    this.#isIdle = this.cli.tasks.all.every(({ isCommand }) => isCommand);
    if (this.#isIdle) this.cli.emit(build.system('session_state_changed', { state: 'idle' }));
  }

  #begin(turn: Turn): void {
    const { prompt } = turn;
    this.#wake();
    this.#current = turn;
    if (prompt) this.#announce(prompt.uuid, 'started');
    const result$ = this.#goAhead$(prompt ? textOf(prompt.content) : '<task-notification>', (notes) => {
      const player = turn.player ?? this.#playerOf(this.#playbackOf(prompt!, notes));
      player.onRequest();
      this.#play(turn, player, notes);
    });
    const opening = new Subscription();
    this.#opening = opening;
    opening.add(
      result$.subscribe({ next: (result) => this.onResult(result), error: (error: unknown) => this.cli.crash(error) }),
    );
  }

  /** Asks the hooks about a prompt. It emits the turn's result if they object. */
  #goAhead$(prompt: string, start: (notes: string) => void): Step {
    return this.cli.hooks$('UserPromptSubmit', { prompt }).pipe(
      concatMap((answers) => {
        const { model, permissionMode, cwd, tools } = this.cli.options;
        const reason = objection(answers);
        this.cli.emit(build.init({ model, permissionMode, cwd, tools: [...tools] }));
        if (reason !== undefined) return this.#block$(reason);
        start(notesIn(answers));
        return EMPTY;
      }),
    );
  }

  #playbackOf({ uuid, content }: Prompt, notes: string): Playback {
    const { shared, conversation, options } = this.cli;
    this.cli.store();
    return shared.playbackFor(conversation, uuid, content, options, notes);
  }

  #playerOf(playback: Playback): Player {
    const player = new Player(this.cli, playback, this);
    this.#players.add(player);
    player.play();
    return player;
  }

  #play(turn: Turn, player: Player, notes: string): void {
    turn.player = player;
    turn.isPlaying = true;
    player.playback.goOn(notes);
  }

  /** One that a hook objects to stays, and is asked about again as a turn of its own. */
  #join$(waiting: Turn, prompt: Prompt): Observable<never> {
    prompt.joins = false;
    return this.cli.hooks$('UserPromptSubmit', { prompt: textOf(prompt.content) }).pipe(
      tap((answers) => {
        const { player, joined } = this.#current ?? {};
        if (objection(answers) !== undefined || !player) return;
        this.#waiting = this.#waiting.filter((each) => each !== waiting);
        joined?.push(prompt.uuid);
        this.cli.conversation.events.push(build.prompt(prompt.content, { id: prompt.uuid, joined: true }));
        this.#announce(prompt.uuid, 'started');
        player.playback.join(textOf(prompt.content));
      }),
      ignoreElements(),
    );
  }

  #block$(reason: string): Observable<ResultEvent> {
    this.cli.emit(build.system('informational', { content: reason, prevent_continuation: true }));
    return of(build.result({ text: reason, terminal_reason: undefined, num_turns: 0 }));
  }

  #wake(): void {
    if (this.#isIdle) this.cli.emit(build.system('session_state_changed', { state: 'running' }));
    this.#isIdle = false;
  }

  #announce(command_uuid: string, state: string): void {
    this.cli.emit({ type: 'command_lifecycle', command_uuid, state });
  }
}
