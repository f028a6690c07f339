// One user of the service, who sends prompts, answers requests, and notices whatever a restart has lost.
import { randomUUID } from 'node:crypto';
import type { HostCommand, View } from './host.js';
import type { Exchange } from './model.js';
import type { Call, Ending, Prompt } from './plan.js';

export type Count =
  | 'prompts lost'
  | 'prompts doubled'
  | 'approvals lost'
  | 'calls run twice'
  | 'calls run without leave'
  | 'calls left out'
  | 'tasks unfinished'
  | 'processes left'
  | 'requests not booked'
  | 'requests booked twice';

export interface Service {
  send(command: HostCommand): void;
  fault(count: Count, detail: string): void;
  /** Counts what is worth knowing, and no fault. */
  note(what: string): void;
}

export class User {
  readonly sessionId = randomUUID();
  readonly exchanges: Exchange[] = [];
  readonly calls: readonly Call[];
  /** The commands that this user has allowed. */
  readonly allowed = new Set<string>();
  /** What the present host shows, once it has shown anything. */
  view: View | undefined;
  readonly #sent = new Set<string>();
  /** The prompts, and the requests by their commands, that no restart may lose any more. */
  readonly #storedPrompts = new Set<string>();
  readonly #storedRequests = new Map<string, string>();
  readonly #storedAnswers = new Set<string>();
  readonly #answered = new Set<string>();
  readonly #thinking = new Map<string, NodeJS.Timeout>();

  constructor(
    readonly prompts: readonly Prompt[],
    private readonly service: Service,
  ) {
    this.calls = prompts.flatMap(({ steps }) => steps.flat());
  }

  get isDone(): boolean {
    return this.prompts.every(({ id }) => this.view?.answer?.startsWith('Done') && this.view.answer.includes(id));
  }

  onRequest(exchange: Exchange): void {
    this.exchanges.push(exchange);
    this.#submit();
  }

  onView(view: View): void {
    const isFirst = !this.view;
    this.view = view;
    if (isFirst) this.#onReconnected(view);
    this.#submit();
    for (const { id, command } of view.requests) {
      if (!this.#thinking.has(id)) this.#onAsked(id, command);
    }
  }

  onStored(promptId: string): void {
    this.#storedPrompts.add(promptId);
  }

  onReceipt({ requests }: View): void {
    for (const { id, command } of requests) this.#storedRequests.set(command, id);
    for (const [command, id] of this.#storedRequests) {
      if (this.#answered.has(command) && !requests.some((each) => each.id === id)) this.#storedAnswers.add(command);
    }
  }

  /** A drain stores all that its host has shown. */
  onHostEnded(how: Ending['how']): void {
    if (how !== 'kill' && this.view) {
      this.onReceipt(this.view);
      for (const id of this.view.prompts) this.onStored(id);
    }
    this.view = undefined;
    for (const timer of this.#thinking.values()) clearTimeout(timer);
    this.#thinking.clear();
  }

  #onReconnected({ prompts, requests }: View): void {
    for (const id of [...this.#sent].filter((each) => !prompts.includes(each))) {
      this.#sent.delete(id);
      if (this.#storedPrompts.delete(id)) this.service.fault('prompts lost', id);
      else this.service.note('prompts sent again, for want of a receipt');
    }
    for (const [command, id] of this.#storedRequests) {
      if (requests.some((each) => each.id === id)) this.service.note('pending approvals that outlived their host');
      else if (!this.#answered.has(command)) this.service.fault('approvals lost', `${command} is no longer pending`);
    }
  }

  #submit(): void {
    for (const { id, when, afterRequests } of this.prompts) {
      if (!this.view || this.#sent.has(id) || afterRequests > this.exchanges.length) continue;
      this.#sent.add(id);
      this.service.send({ type: 'submit', sessionId: this.sessionId, id, when });
    }
  }

  #onAsked(id: string, command: string): void {
    const { answer, thinkMs } = this.calls.find((call) => call.command === command)!;
    if (this.#storedAnswers.delete(command)) this.service.fault('approvals lost', `${command} was asked about again`);
    else if (this.#answered.has(command)) this.service.note('answers given again, for want of a receipt');
    this.#answered.delete(command);
    const respond = (): void => {
      this.#answered.add(command);
      if (answer === 'allow') this.allowed.add(command);
      this.service.send({ type: 'respond', sessionId: this.sessionId, id, isAllowed: answer === 'allow' });
    };
    this.#thinking.set(id, setTimeout(respond, thinkMs));
  }
}
