import { BehaviorSubject, defer, Observable, Subscription, type Subscriber } from 'rxjs';
import { ClaudeError, messageOf } from '../errors/claude-error.js';
import { redact, secretsIn } from '../errors/redact.js';
import type { Frame, UnknownEvent } from '../events/claude-event.js';
import { parser$, type Parser } from '../events/lazy-parser.js';
import type { Parsed } from '../events/parse.js';
import type { CliRequest } from '../events/schemas/control.js';
import type { Command, ProcessControl, ProcessEvent, Spawn } from '../process/spawn.js';
import { exitError } from './exit-error.js';
import { Inbox } from './inbox.js';
import { Outbox } from './outbox.js';
import { after, inOrder } from './scheduling.js';

const KEPT_STDERR_CHARS = 16_384;
/** A `spawn` that has reported no exit this long after it was told to end its process is given up on. */
const EXIT_MS = 15_000;

export interface ChannelListener {
  onFrame(frame: Frame | UnknownEvent): void;
  /** Gives the reply. An error is an error reply. It is unsubscribed when the CLI withdraws the request. */
  onRequest(request: CliRequest): Observable<unknown>;
  onStderr(text: string): void;
  /** The process is gone. The error says how, for a listener that did not expect it. */
  onGone(error: ClaudeError): void;
}

type Incoming = ProcessEvent | { readonly type: 'lost'; readonly error: unknown };

/** One process as a two-way stream of frames, with control requests matched to their replies. */
export class Channel {
  readonly control$ = new BehaviorSubject<ProcessControl>('busy');
  readonly inbox = new Inbox<Incoming>((incoming) => this.#read(incoming));
  readonly #outbox = new Outbox(() => this.#loadParser());
  readonly #process = new Subscription();
  readonly #asked = new Map<string, Subscriber<unknown>>();
  readonly #answering = new Map<string, Subscription>();
  #parse: Parser | 'loading' | undefined;
  #requests = 0;
  #stderr = '';
  #goneBecause: ClaudeError | undefined;

  constructor(
    spawn: Spawn,
    private readonly command: Command,
    private readonly listener: ChannelListener,
  ) {
    const receive = (incoming: Incoming): void => {
      if (incoming.type === 'line') this.#loadParser();
      this.inbox.push(incoming);
    };
    const process$ = defer(() => spawn(command, this.#outbox.text$, this.control$));
    this.#process.add(
      process$.subscribe({
        next: receive,
        error: (error: unknown) => receive({ type: 'lost', error }),
        complete: () => receive({ type: 'lost', error: 'it ended with no exit' }),
      }),
    );
  }

  write(frame: object): void {
    this.#outbox.write(frame);
  }

  /** Sends a control request on subscription, and emits its reply. */
  request<Reply>(subtype: string, fields?: object): Observable<Reply> {
    return new Observable<Reply>((subscriber) => {
      if (this.#goneBecause) return subscriber.error(this.#goneBecause);
      const request_id = `host-${++this.#requests}`;
      this.#asked.set(request_id, subscriber);
      this.write({ type: 'control_request', request_id, request: { subtype, ...fields } });
      return () => this.#asked.delete(request_id);
    });
  }

  /** Closes stdin, which lets the CLI go on unasked. Only for a process that has nothing left to do. */
  close(): void {
    this.#outbox.close();
    this.#abandonAfter(EXIT_MS);
  }

  /** Ends the process at once. One that has not started never does. */
  kill(): void {
    if (!this.#outbox.isOpen) return this.#abandon();
    this.#outbox.abort();
    this.#abandonAfter(EXIT_MS);
  }

  /** Masks the credentials of this process in some text. */
  redact(text: string): string {
    return redact(text, [...secretsIn(process.env), ...secretsIn(this.command.env)]);
  }

  #abandonAfter(delayMs: number): void {
    this.#process.add(after(delayMs, () => this.#abandon()));
  }

  #abandon(): void {
    this.#process.unsubscribe();
    this.inbox.push({ type: 'lost', error: 'it reported no exit' });
  }

  /** Not before the process has started, so that the import and the CLI's start-up overlap. */
  #loadParser(): void {
    if (this.#parse) return;
    this.#parse = 'loading';
    this.inbox.pause();
    parser$.pipe(inOrder()).subscribe({
      next: (parse) => {
        this.#parse = parse;
        this.inbox.resume();
      },
      error: (error: unknown) => this.#end(this.#lost(error)),
    });
  }

  #read(incoming: Incoming): void {
    if (this.#goneBecause) return;
    switch (incoming.type) {
      case 'line':
        return incoming.line === '' ? undefined : this.#dispatch((this.#parse as Parser)(incoming.line));
      case 'stderr':
        this.#stderr = (this.#stderr + incoming.text).slice(-KEPT_STDERR_CHARS);
        return this.listener.onStderr(incoming.text);
      case 'exit':
        return this.#end(exitError(incoming.exitCode, this.redact(this.#stderr)));
      case 'lost':
        return this.#end(this.#lost(incoming.error));
    }
  }

  #dispatch(frame: Parsed): void {
    switch (frame.type) {
      case 'control_request':
        return this.#answer(frame.request_id, this.listener.onRequest(frame.request));
      case 'control_cancel_request':
        return this.#answering.get(frame.request_id)?.unsubscribe();
      case 'control_response': {
        const { subtype, request_id, response = {}, error = subtype } = frame.response;
        const asker = this.#asked.get(request_id);
        if (subtype !== 'success') return asker?.error(new ClaudeError('command_failed', this.redact(error)));
        asker?.next(response);
        return asker?.complete();
      }
      case 'unknown': {
        const { type, request_id } = (frame.raw ?? {}) as { type?: unknown; request_id?: unknown };
        if (type === 'control_request') this.#reply({ subtype: 'error', request_id, error: frame.reason });
        return String(type).startsWith('control_') ? undefined : this.listener.onFrame(frame);
      }
      default:
        return this.listener.onFrame(frame);
    }
  }

  #answer(request_id: string, reply$: Observable<unknown>): void {
    const answering = new Subscription(() => this.#answering.delete(request_id));
    this.#answering.set(request_id, answering);
    const reply = (fields: object): void => {
      this.#reply({ request_id, ...fields });
      answering.unsubscribe();
    };
    answering.add(
      reply$.subscribe({
        next: (response) => reply({ subtype: 'success', response }),
        error: (error: unknown) => reply({ subtype: 'error', error: messageOf(error) }),
        complete: () => answering.unsubscribe(),
      }),
    );
  }

  #reply(response: object): void {
    try {
      this.write({ type: 'control_response', response });
    } catch (error) {
      // A user's answer can hold a cycle or a BigInt.
      this.#reply({ ...response, response: undefined, subtype: 'error', error: messageOf(error) });
    }
  }

  #lost(error: unknown): ClaudeError {
    if (error instanceof ClaudeError) return error;
    return new ClaudeError('crashed', `The process was lost: ${this.redact(messageOf(error))}`);
  }

  #end(error: ClaudeError): void {
    this.#goneBecause = error;
    this.#process.unsubscribe();
    for (const answering of [...this.#answering.values()]) answering.unsubscribe();
    this.listener.onGone(error);
    for (const asker of [...this.#asked.values()]) asker.error(error);
  }
}
