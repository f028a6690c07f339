import { context, trace, type Context } from '@opentelemetry/api';
import { Subject } from 'rxjs';
import { turnResults, type ClaudeError, type ClaudeEvent, type RunTrace, type TracedRun } from '../index.js';
import { Approvals } from './approvals.js';
import type { Recorder } from './conventions.js';
import { fromTraceparent, toTraceparent } from './traceparent.js';
import { TurnSpan } from './turn-span.js';

const isAskedFor = (event: ClaudeEvent): boolean =>
  (event.type === 'prompt' && !event.joined) || (event.type === 'resumed' && event.promptId !== undefined);

/** Gives each turn of one run or session a span. A query is one turn, from its subscription to its end. */
export class RunSpans implements RunTrace {
  readonly #opener = context.active();
  readonly #events$ = new Subject<ClaudeEvent>();
  readonly #approvals = new Approvals();
  #turn: TurnSpan | undefined;
  /** The last turn that the CLI began by itself. One that is refused has no result to end it. */
  #unasked: TurnSpan | undefined;
  /** Whether the next result takes in tokens that the span before a suspension has. */
  #isPartlyCounted = false;

  constructor(
    private readonly recorder: Recorder,
    private readonly run: TracedRun,
  ) {
    this.#events$.pipe(turnResults()).subscribe((result) => this.#turn?.onResult(result, this.#isPartlyCounted));
    if (run.kind === 'query' || run.kind === 'resume') this.#begin();
  }

  observe(event: ClaudeEvent): void {
    this.#approvals.observe(event);
    if (isAskedFor(event)) this.#begin();
    if (!this.#turn && event.type === 'system' && event.subtype === 'init') this.#unasked = this.#begin();
    this.#turn?.observe(event);
    if (event.type !== 'stream_event') this.#events$.next(event);
    const endsTurn = event.type === 'result' || event.type === 'suspended';
    if (!endsTurn || this.run.kind === 'query') return;
    this.end(undefined);
    this.#isPartlyCounted = event.type === 'suspended' && event.soFar !== undefined;
  }

  traceparent(): string | undefined {
    return toTraceparent(this.#begin().span.spanContext());
  }

  around<T>(toolUseId: string | undefined, start: () => T): T {
    const span = this.#turn?.steps.spanOf(toolUseId);
    return span ? context.with(trace.setSpan(context.active(), span), start) : start();
  }

  end(error: ClaudeError | undefined): void {
    if (error) this.#turn?.onError(error);
    this.#turn?.end();
    this.#turn = undefined;
  }

  #begin(): TurnSpan {
    if (this.#turn === this.#unasked) this.end(undefined);
    this.#turn ??= new TurnSpan(this.recorder, this.#approvals, this.#parent(), this.run.model());
    return this.#turn;
  }

  /** A session outlives the span that it was opened in, but a run's prompts may come from outside any span. */
  #parent(): Context {
    const active = context.active();
    const given = fromTraceparent(this.run.traceparent());
    if (given) return trace.setSpanContext(active, given);
    return this.run.kind === 'session' || trace.getSpan(active) ? active : this.#opener;
  }
}
