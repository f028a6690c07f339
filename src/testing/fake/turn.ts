import { asyncScheduler, concatMap, of, Subscription, type Observable } from 'rxjs';
import type { ResultEvent } from '../../events/schemas/result.js';
import { build } from '../builders/index.js';
import { textOf } from '../../events/text-of.js';
import type { Cli } from './cli.js';
import { objection } from './link.js';
import type { FakeRun } from './log.js';
import { Player } from './player.js';

function outcomeOf({ is_error, terminal_reason }: ResultEvent): FakeRun['outcome'] {
  if (terminal_reason?.startsWith('aborted') || terminal_reason === 'hook_stopped') return 'stopped';
  return is_error ? 'failed' : 'completed';
}

/** One prompt, from its arrival to the frames that follow its result. */
export class FakeTurn {
  readonly #work = new Subscription();
  #run: FakeRun | undefined;
  #player: Player | undefined;

  constructor(
    private readonly cli: Cli,
    private readonly uuid: string,
    private readonly content: FakeRun['sent'],
  ) {}

  start(): void {
    this.cli.emit(build.system('session_state_changed', { state: 'running' }));
    this.#announce('queued');
    this.#announce('started');
    const result$ = this.cli.hooks$('UserPromptSubmit', { prompt: textOf(this.content) }).pipe(
      concatMap((answers) => {
        this.cli.emit(this.cli.init());
        const reason = objection(answers);
        return reason === undefined ? this.#play$() : this.#block$(reason);
      }),
    );
    this.#work.add(
      result$.subscribe({ next: (result) => this.#end(result), error: (error: unknown) => this.cli.crash(error) }),
    );
  }

  /** Withdraws what the turn has asked of the client, lets `acknowledge` run, and ends it as aborted. */
  interrupt(acknowledge: () => void): void {
    const wasRunning = !this.#work.closed;
    this.#work.unsubscribe();
    acknowledge();
    const terminal_reason = this.#player?.tools.isBusy ? 'aborted_tools' : 'aborted_streaming';
    if (wasRunning) this.#end(build.interruptedResult({ terminal_reason }));
  }

  /** Stops the script, and writes nothing. */
  drop(outcome: FakeRun['outcome']): void {
    this.#work.unsubscribe();
    if (this.#run?.outcome === 'running') Object.assign(this.#run, { outcome, endedAt: asyncScheduler.now() });
  }

  #play$(): Observable<ResultEvent> {
    const { world, conversation } = this.cli;
    conversation.events.push(build.prompt(this.content, { id: this.uuid }));
    this.cli.store();
    this.#run = world.startRun(this.content, conversation.id);
    this.#player = new Player(this.cli, this.#run);
    return this.#player.play$();
  }

  #block$(reason: string): Observable<ResultEvent> {
    this.cli.emit(build.system('informational', { content: reason, prevent_continuation: true }));
    return of(build.result({ text: reason, terminal_reason: undefined, num_turns: 0 }));
  }

  #end(result: ResultEvent): void {
    this.drop(outcomeOf(result));
    const denials = this.#player?.tools.denials ?? [];
    this.cli.emit({
      ...result,
      permission_denials: denials.length > 0 ? denials : (result.permission_denials ?? []),
      total_cost_usd: this.cli.conversation.totalUsd,
      user_message_uuids: [this.uuid],
    });
    this.#announce(result.is_error ? 'cancelled' : 'completed');
    this.cli.emit(build.system('session_state_changed', { state: 'idle' }));
  }

  #announce(state: string): void {
    this.cli.emit(build.notice('command_lifecycle', { command_uuid: this.uuid, state }));
  }
}
