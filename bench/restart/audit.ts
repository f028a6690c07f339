// Holds one finished task against what really happened: the log of its commands, and what the model saw and sent.
import { REPLY_USD } from './model.js';
import type { Service, User } from './user.js';

export function auditWork(user: User, log: readonly string[], { fault, note }: Service): void {
  const last = user.exchanges.at(-1);
  for (const { id } of user.prompts) {
    if (!last?.prompts.includes(id)) fault('prompts lost', `${id} is not in the last request`);
    if (user.exchanges.some(({ prompts }) => prompts.indexOf(id) < prompts.lastIndexOf(id)))
      fault('prompts doubled', id);
  }
  for (const { name, command, answer } of user.calls) {
    const runs = log.filter((line) => line === name).length;
    const outcome = last?.outcomes.get(command);
    if (runs > 1) fault('calls run twice', name);
    if (runs > 0 && answer !== 'none' && !user.allowed.has(command)) fault('calls run without leave', name);
    if (outcome === 'unknown') note(`calls of unknown outcome that had ${runs > 0 ? '' : 'not '}run`);
    else if (runs === 0 && answer !== 'deny') fault('calls left out', `${name}, which the model takes for ${outcome}`);
  }
}

export interface Money {
  /** The sum of the task's `cost` events, over all hosts. */
  readonly bookedUsd: number;
  /** The sum of what its CLIs saved as they exited. */
  readonly savedUsd: number;
  /** The API keys of the hosts that were killed, or drained with no grace. */
  readonly cutOff: ReadonlySet<string>;
  /** Whether each host could read the transcripts of those before it. */
  readonly sharesDisk: boolean;
}

const responsesIn = (usd: number): number => Math.floor(usd / REPLY_USD + 1e-6);

/** Every response that the model sent whole must be booked, but for the last one to a host that was cut off. */
export function auditCost({ exchanges, prompts }: User, money: Money, { fault, note }: Service): void {
  const finished = exchanges.filter(({ isFinished }) => isFinished).length;
  const excused = [...money.cutOff].filter((key) => exchanges.findLast((each) => each.key === key)?.isFinished).length;
  const [booked, saved] = [responsesIn(money.bookedUsd), responsesIn(money.savedUsd)];
  const detail = `${prompts[0]?.id} had ${finished} responses, of which the CLI saved ${saved} and ${booked} are booked`;
  if (booked > finished) fault('requests booked twice', detail);
  if (booked < finished - excused || (booked < saved && money.sharesDisk)) return fault('requests not booked', detail);
  for (let number = booked; number < finished; number++) {
    note(
      number < saved ? 'responses counted only on the disk of a dead host' : 'responses sent to a CLI that was ending',
    );
  }
}
