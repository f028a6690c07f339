import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { setImmediate as pollInput, setTimeout as sleep } from 'node:timers/promises';
import { defer, finalize } from 'rxjs';
import {
  allow,
  allowForSession,
  answer,
  deny,
  isQuestion,
  type PermissionDecision,
  type PermissionPolicy,
  type PermissionRequest,
  type Question,
} from '../index.js';
import { note, printable } from './terminal.js';

/** What was typed before a question is shown is read in this time and dropped, so that it approves nothing. */
const TYPE_AHEAD_MS = 100;

/** The next line that the user types. The end of input is an empty one. */
async function readLine(question: string, signal: AbortSignal): Promise<string> {
  if (process.stdin.readableEnded) return '';
  const lines = createInterface({ input: process.stdin, signal });
  const closed = once(lines, 'close').then(() => ['']);
  try {
    await sleep(TYPE_AHEAD_MS, undefined, { signal });
    await pollInput();
    process.stderr.write(printable(question));
    const [line = ''] = await Promise.race([once(lines, 'line') as Promise<string[]>, closed]);
    return line.trim();
  } finally {
    lines.close();
  }
}

async function choose({ question, options }: Question, signal: AbortSignal): Promise<string | string[]> {
  note([question, ...options.map(({ label, description }, i) => `  ${i + 1}. ${label}: ${description}`)].join('\n'));
  const reply = await readLine('Numbers, or your own words: ', signal);
  const labels = reply.split(/[,\s]+/).map((number) => options[Number(number) - 1]?.label);
  return labels.every((label) => label !== undefined) ? labels : reply;
}

async function decide(request: PermissionRequest, signal: AbortSignal): Promise<PermissionDecision> {
  signal.throwIfAborted();
  if (isQuestion(request)) {
    const answers = new Map<string, string | string[]>();
    for (const each of request.input.questions) answers.set(each.question, await choose(each, signal));
    return answer(request, Object.fromEntries(answers));
  }
  // All of the input is shown, since that is what is approved.
  note(`${request.toolName} ${JSON.stringify(request.input, null, 2)}`);
  const reply = await readLine('Allow? [y]es, [a]lways in this run, [N]o: ', signal);
  if (/^a(lways)?$/i.test(reply)) return allowForSession(request);
  return /^y(es)?$/i.test(reply) ? allow() : deny();
}

/** A policy that asks the person at the terminal, one request at a time. */
export function askOnTerminal(): PermissionPolicy {
  let earlier: Promise<unknown> = Promise.resolve();
  return (request) =>
    defer(() => {
      const withdrawn = new AbortController();
      const decision = earlier.then(() => decide(request, withdrawn.signal)).catch(() => deny());
      earlier = decision;
      return defer(() => decision).pipe(finalize(() => withdrawn.abort()));
    });
}
