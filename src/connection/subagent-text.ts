import type { Frame } from '../events/claude-event.js';
import type { Options } from '../options/options.js';
import { forwardsForBudget } from '../options/streaming-launch.js';
import { agentOf } from './request-signs.js';

const isText = (frame: Frame): boolean =>
  frame.type === 'assistant'
    ? frame.message.content.every(({ type }) => type !== 'tool_use')
    : frame.type === 'user' && frame.isSynthetic === true;

/** Gives a test, to call with each frame in turn, for those that the CLI forwards only because a budget needs them. */
export function unaskedSubagentText(options: Options): (frame: Frame) => boolean {
  if (!forwardsForBudget(options)) return () => false;
  // The text of a subagent in the background comes unasked anyway.
  const inForeground = new Set<string>();
  return (frame) => {
    if (frame.type !== 'system') return inForeground.has(agentOf(frame)) && isText(frame);
    if (frame.subtype === 'task_started' && !frame.is_backgrounded) inForeground.add(frame.task_id);
    if (frame.subtype === 'task_notification') inForeground.delete(frame.task_id);
    if (frame.subtype === 'background_tasks_changed') for (const task of frame.tasks) inForeground.delete(task.task_id);
    return false;
  };
}
