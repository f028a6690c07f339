import { AsyncResource } from 'node:async_hooks';

type Task = () => void;

/**
 * Runs the tasks of one conversation, one at a time. Whatever a task posts, such as a subscriber's stop, runs ahead of
 * the CLI's next line, so a stop wins every race with it.
 */
export class Mailbox {
  /** The async context that tasks run in, which users' callbacks therefore see. */
  context = new AsyncResource('rxclaude');
  readonly #posted: Task[] = [];
  #lines: Task[] = [];
  #nextLine = 0;
  #isBusy = false;

  /** `onError` is given what a task throws. The tasks after it still run. */
  constructor(private readonly onError: (error: unknown) => void) {}

  get hasPosted(): boolean {
    return this.#posted.length > 0;
  }

  post(task: Task): void {
    if (this.#isBusy) this.#posted.push(task);
    else this.#runFrom(task);
  }

  postLine(task: Task): void {
    if (this.#isBusy) this.#lines.push(task);
    else this.#runFrom(task);
  }

  #runFrom(first: Task): void {
    this.#isBusy = true;
    for (let task: Task | undefined = first; task; task = this.#posted.shift() ?? this.#takeLine()) {
      try {
        this.context.runInAsyncScope(task);
      } catch (error) {
        this.onError(error);
      }
    }
    this.#isBusy = false;
  }

  /** An array's `shift` takes longer as the array grows, and a burst of lines can be long. */
  #takeLine(): Task | undefined {
    if (this.#nextLine < this.#lines.length) return this.#lines[this.#nextLine++];
    if (this.#nextLine > 0) this.#lines = [];
    this.#nextLine = 0;
    return undefined;
  }
}
