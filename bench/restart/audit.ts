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
  /** When each host was killed, or drained with no grace, by its API key. */
  readonly cutOff: ReadonlyMap<string, number>;
  /** Whether each host could read the transcripts of those before it. */
  readonly sharesDisk: boolean;
}

const responsesIn = (usd: number): number => Math.floor(usd / REPLY_USD + 1e-6);

/** Every response that the model sent whole must be booked, but for the last one to a host that was cut off. */
export function auditCost({ exchanges, prompts }: User, money: Money, { fault, note }: Service): void {
  const finished = exchanges.filter(({ finishedAt }) => finishedAt).length;
  /** By how many milliseconds each of those last responses ended ahead of its host, the least first. */
  const leads = [...money.cutOff]
    .flatMap(([key, cutAt]) => {
      const finishedAt = exchanges.findLast((each) => each.key === key)?.finishedAt;
      return finishedAt ? cutAt - finishedAt : [];
    })
    .sort((a, b) => a - b);
  const [booked, saved] = [responsesIn(money.bookedUsd), responsesIn(money.savedUsd)];
  const detail = `${prompts[0]?.id} had ${finished} responses, of which the CLI saved ${saved} and ${booked} are booked`;
  if (booked > finished) return fault('requests booked twice', detail);
  if (booked < finished - leads.length || (booked < saved && money.sharesDisk))
    return fault('requests not booked', detail);
  for (const leadMs of leads.slice(0, finished - booked)) {
    const when = leadMs <= 0 ? 'after' : `up to ${Math.ceil(leadMs / 100) * 100} ms before`;
    note(`responses not booked, which ended ${when} their host was cut off`);
  }
}
