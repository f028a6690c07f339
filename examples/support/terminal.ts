import { once } from 'node:events';
import { createInterface } from 'node:readline/promises';
import { defer, finalize } from 'rxjs';
import { allow, allowForSession, deny, type PermissionPolicy, type PermissionRequest } from 'rxclaude';

let isMidLine = false;
/** While a question is open, other output waits here. */
let heldBack: string[] | undefined;

/** Prints a model's text without the control characters that could steer a terminal. */
export function print(text: string): void {
  if (heldBack) return void heldBack.push(text);
  process.stdout.write(text.replace(/[^\P{Cc}\t\n]|\p{Bidi_Control}/gu, ''));
  isMidLine = !text.endsWith('\n');
}

export const printLine = (line: string): void => print(`${isMidLine ? '\n' : ''}${line}\n`);

function printHeldBack(): void {
  const texts = heldBack ?? [];
  heldBack = undefined;
  texts.forEach(print);
}

/** All of the input is shown, since that is what is approved. */
export const describe = ({ toolName, input }: PermissionRequest): string => `  ? ${toolName} ${JSON.stringify(input)}`;

/** A signal that Ctrl-C fires. It takes the place of Node's own exit, so that the program can tidy up. */
export function ctrlC(): AbortSignal {
  const controller = new AbortController();
  process.on('SIGINT', () => controller.abort('Ctrl-C'));
  return controller.signal;
}

/** The person at the terminal, who is asked one thing at a time. */
export function openKeyboard() {
  const lines = createInterface({ input: process.stdin, output: process.stdout, terminal: false });
  const ended = once(lines, 'close').then(() => undefined);
  let earlier: Promise<unknown> = Promise.resolve();

  /** The next line, or nothing once the input has ended or the signal has fired. */
  function ask(heading: string, question: string, signal: AbortSignal): Promise<string | undefined> {
    const reply = earlier
      .then(() => {
        signal.throwIfAborted();
        printLine(heading);
        heldBack = [];
        return Promise.race([ended, lines.question(question, { signal })]);
      })
      .catch(() => undefined)
      .finally(printHeldBack);
    return (earlier = reply);
  }

  const approve: PermissionPolicy = (request) => {
    const withdrawn = new AbortController();
    return defer(async () => {
      const reply = await ask(describe(request), '    Allow? [y]es, [a]lways, [N]o: ', withdrawn.signal);
      if (/^a(lways)?$/i.test(reply ?? '')) return allowForSession(request);
      return /^y(es)?$/i.test(reply ?? '') ? allow() : deny();
    }).pipe(finalize(() => withdrawn.abort()));
  };

  return { ask, approve, [Symbol.dispose]: () => lines.close() };
}
