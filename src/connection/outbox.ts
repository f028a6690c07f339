import { Observable, type Subscriber } from 'rxjs';

/** A process's stdin. It holds what is written until the `spawn` subscribes, and keeps nothing afterwards. */
export class Outbox {
  #held: string[] = [];
  #reader: Subscriber<string> | undefined;

  constructor(private readonly onOpen: () => void) {}

  readonly text$ = new Observable<string>((reader) => {
    this.#reader = reader;
    for (const text of this.#held.splice(0)) reader.next(text);
    this.onOpen();
  });

  /** Whether a process has taken it up. */
  get isOpen(): boolean {
    return this.#reader !== undefined;
  }

  write(frame: object): void {
    const text = `${JSON.stringify(frame)}\n`;
    if (this.#reader) this.#reader.next(text);
    else this.#held.push(text);
  }

  close(): void {
    this.#reader?.complete();
  }

  /** Has the process ended at once, with its stdin left open. */
  abort(): void {
    this.#reader?.error(new Error('The process must end now.'));
  }
}
