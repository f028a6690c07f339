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

/**
 * `bookedUsd` is the sum of the task's `cost` events. A host that is killed cannot have booked a response that was
 * ending just then, so the last one that it got is counted apart.
 */
export function auditCost(
  user: User,
  bookedUsd: number,
  killedKeys: ReadonlySet<string>,
  { fault, note }: Service,
): void {
  const finished = user.exchanges.filter(({ isFinished }) => isFinished);
  const atKills = [...killedKeys].filter((key) => user.exchanges.findLast((each) => each.key === key)?.isFinished);
  const unbooked = finished.length - Math.floor(bookedUsd / REPLY_USD + 1e-6);
  const detail = `${user.prompts[0]?.id}: $${bookedUsd.toFixed(6)} for ${finished.length} responses`;
  if (unbooked < 0) fault('requests booked twice', detail);
  for (let count = 0; count < unbooked; count++) {
    if (count < atKills.length) note('responses that ended at a SIGKILL, and have no cost event');
    else fault('requests not booked', detail);
  }
}
