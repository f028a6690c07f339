import { BehaviorSubject, defer, Observable, of, Subscription, type Subscriber } from 'rxjs';
import { ClaudeError, messageOf } from '../errors/claude-error.js';
import { redact, secretsIn } from '../errors/redact.js';
import { parser$ } from '../events/lazy-parser.js';
import type { Parsed, Parser } from '../events/loaded-parser.js';
import { withRepeatedDeltas } from '../events/repeated-deltas.js';
import type { Command, ProcessControl, ProcessEvent, Spawn } from '../process/spawn.js';
import type { FieldsOf, ReplyTo, RequestName } from './control-requests.js';
import { exitError } from './exit-error.js';
import { deadline$ } from './timers.js';

const KEPT_STDERR_CHARS = 16_384;
/** A `spawn` that has reported no exit this long after it was told to end its process is given up on. */
const EXIT_MS = 15_000;
/** How long the CLI has to answer a request. MCP servers can be slow to start, and many processes may start at once. */
const REPLY_MS = 120_000;

type Incoming = ProcessEvent | { readonly type: 'lost'; readonly error: unknown };

export type ChannelFrame = Exclude<Parsed, { type: 'control_response' }>;

/** Whoever reads a channel. These are plain calls, since each delta would pay for a Subject. */
export interface Reader {
  /** Runs the reading of a line as a task of its own. */
  schedule(task: () => void): void;
  /** Takes all that the CLI writes, but for replies. */
  onFrame(frame: ChannelFrame): void;
  onStderr(text: string): void;
  onGone(error: ClaudeError): void;
}

/** What a connection uses of a channel. */
export type Link = Pick<Channel, keyof Channel>;

const unanswered = (subtype: string): ClaudeError =>
  subtype === 'initialize'
    ? new ClaudeError('stalled', `Claude Code was not ready after ${REPLY_MS / 1000} s.`)
    : new ClaudeError('protocol', `Claude Code did not answer the request "${subtype}" in ${REPLY_MS / 1000} s.`);

/** One process as a two-way stream of frames, with the host's control requests matched to their replies. */
export class Channel {
  readonly control$ = new BehaviorSubject<ProcessControl>('busy');
  readonly #process = new Subscription();
  readonly #asked = new Map<string, Subscriber<unknown>>();
  /** The process's stdin, or what waits for the `spawn` to subscribe to it. */
  #stdin: Subscriber<string> | string[] = [];
  /** The parser, or what waits for it to load. */
  #parser: Parser | Incoming[] | undefined;
  #requests = 0;
  #stderr = '';
  #reader: Reader | undefined;
  #goneBecause: ClaudeError | undefined;

  constructor(
    private readonly command: Command,
    private readonly spawn: Spawn,
  ) {}

  start(reader: Reader): void {
    this.#reader = reader;
    const stdin$ = new Observable<string>((stdin) => {
      const held = Array.isArray(this.#stdin) ? this.#stdin : [];
      this.#stdin = stdin;
      for (const text of held) stdin.next(text);
      this.#loadParser();
    });
    this.#process.add(
      defer(() => this.spawn(this.command, stdin$, this.control$)).subscribe({
        next: (event) => this.#receive(event),
        error: (error: unknown) => this.#receive({ type: 'lost', error }),
        complete: () => this.#receive({ type: 'lost', error: 'it ended with no exit' }),
      }),
    );
  }

  write(frame: object): void {
    const text = `${JSON.stringify(frame)}\n`;
    if (Array.isArray(this.#stdin)) this.#stdin.push(text);
    else this.#stdin.next(text);
  }

  /** Sends a control request on subscription, and emits its reply. */
  request<Name extends RequestName>(subtype: Name, ...[fields]: FieldsOf<Name>): Observable<ReplyTo<Name>> {
    return new Observable<ReplyTo<Name>>((subscriber) => {
      if (this.#goneBecause) return subscriber.error(this.#goneBecause);
      const request_id = `host-${++this.#requests}`;
      this.#asked.set(request_id, subscriber);
      subscriber.add(() => this.#asked.delete(request_id));
      this.write({ type: 'control_request', request_id, request: { subtype, ...fields } });
      return deadline$(REPLY_MS).subscribe(() => subscriber.error(unanswered(subtype)));
    });
  }

  /** Answers a request of the CLI. */
  reply(request_id: unknown, outcome: { readonly response: unknown } | { readonly error: string }): void {
    try {
      const subtype = 'error' in outcome ? 'error' : 'success';
      this.write({ type: 'control_response', response: { subtype, request_id, ...outcome } });
    } catch (error) {
      // A user's answer can hold a cycle or a BigInt.
      this.reply(request_id, { error: messageOf(error) });
    }
  }

  /** Closes stdin, which lets the CLI go on unasked. Only for a process that has nothing left to do. */
  close(): void {
    this.#end((stdin) => stdin.complete());
  }

  /** Ends the process at once, with its stdin left open. One that has not started never does. */
  kill(): void {
    this.#end((stdin) => stdin.error(new Error('The process must end now.')));
  }

  /** Masks the credentials of this process in some text. */
  redact(text: string): string {
    return redact(text, [...secretsIn(process.env), ...secretsIn(this.command.env)]);
  }

  #end(tell: (stdin: Subscriber<string>) => void): void {
    const stdin = this.#stdin;
    if (!Array.isArray(stdin)) tell(stdin);
    const overdue$ = Array.isArray(stdin) ? of(undefined) : deadline$(EXIT_MS);
    if (this.#process.closed) return;
    this.#process.add(
      overdue$.subscribe(() => {
        this.#process.unsubscribe();
        this.#receive({ type: 'lost', error: 'it reported no exit' });
      }),
    );
  }

  /** Not before the process has started, so that the import and the CLI's start-up overlap. */
  #loadParser(): void {
    if (this.#parser) return;
    const held: Incoming[] = [];
    this.#parser = held;
    parser$.subscribe({
      next: (parse) => {
        this.#parser = withRepeatedDeltas(parse);
        for (const incoming of held) this.#receive(incoming);
      },
      error: (error: unknown) => this.#reader?.schedule(() => this.#read({ type: 'lost', error })),
    });
  }

  #receive(incoming: Incoming): void {
    if (incoming.type === 'line') this.#loadParser();
    if (Array.isArray(this.#parser)) this.#parser.push(incoming);
    else this.#reader?.schedule(() => this.#read(incoming));
  }

  #read(incoming: Incoming): void {
    if (this.#goneBecause) return;
    if (incoming.type === 'line') {
      if (incoming.line !== '') this.#dispatch((this.#parser as Parser)(incoming.line));
    } else if (incoming.type === 'stderr') {
      this.#stderr = (this.#stderr + incoming.text).slice(-KEPT_STDERR_CHARS);
      this.#reader?.onStderr(incoming.text);
    } else if (incoming.type === 'exit') {
      this.#onGone(exitError(incoming.exitCode, this.redact(this.#stderr)));
    } else if (incoming.error instanceof ClaudeError) {
      this.#onGone(incoming.error);
    } else {
      this.#onGone(new ClaudeError('crashed', `The process was lost: ${this.redact(messageOf(incoming.error))}`));
    }
  }

  #dispatch(frame: Parsed): void {
    if (frame.type === 'control_response') {
      const { subtype, request_id, response = {}, error = subtype } = frame.response;
      const asker = this.#asked.get(request_id);
      if (subtype !== 'success') return asker?.error(new ClaudeError('command_failed', this.redact(error)));
      asker?.next(response);
      return asker?.complete();
    }
    if (frame.type !== 'unknown') return this.#reader?.onFrame(frame);
    const { type, request_id } = (frame.raw ?? {}) as { type?: unknown; request_id?: unknown };
    if (type === 'control_request') this.reply(request_id, { error: frame.reason });
    if (!String(type).startsWith('control_')) this.#reader?.onFrame(frame);
  }

  #onGone(error: ClaudeError): void {
    this.#process.unsubscribe();
    this.#goneBecause = error;
    this.#reader?.onGone(error);
    for (const asker of [...this.#asked.values()]) asker.error(error);
  }
}
