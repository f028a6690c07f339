import { definedOnly } from '../events/defined-only.js';
import type { PermissionSettledEvent } from '../events/permissions.js';
import type { ToolResultBlock } from '../events/schemas/content.js';
import type { UserEvent } from '../events/schemas/messages.js';
import { textOf } from '../events/text-of.js';
import type { ConversationTask, PatchHunk, ToolDecision, ToolPart, ToolStatus } from './conversation.js';

/** The CLI reports a call that was stopped, or whose process died, as an error in these words. */
const STOPPED =
  /^The user doesn't want to (proceed|take this action)|^\[Tool call interrupted|\[Request interrupted by user[^\]\n]*\]\s*$/;

export const isStopped = ({ is_error, content }: ToolResultBlock): boolean =>
  is_error === true && STOPPED.test(textOf(content));

const BY_OUTCOME = { allowed: 'running', denied: 'denied', withdrawn: 'interrupted' } as const;
const BY_TASK = { running: 'background', completed: 'completed', failed: 'failed', stopped: 'interrupted' } as const;

const hasResult = (tool: ToolPart): boolean => tool.output !== undefined;

export const withStatus = (tool: ToolPart, status: ToolStatus): ToolPart =>
  tool.status === status ? tool : { ...tool, status };

/** Something shows that the call is at work, so it was allowed. */
export const started = (tool: ToolPart): ToolPart => (tool.status === 'pending' ? withStatus(tool, 'running') : tool);

/** A request can be for a call of the history, whose result then only says that it did not run. */
export function asked(tool: ToolPart): ToolPart {
  const { type, id, name, input, status } = tool;
  return status === 'awaiting_approval' ? tool : { type, id, name, input, status: 'awaiting_approval' };
}

export function settled(tool: ToolPart, { outcome, by, at, input = tool.input }: PermissionSettledEvent): ToolPart {
  const isOver = hasResult(tool) && !(tool.status === 'failed' && outcome !== 'allowed');
  const status = isOver ? tool.status : BY_OUTCOME[outcome];
  return { ...tool, input, status, decision: { outcome, ...definedOnly({ by, at }) } };
}

/** A call that has returned while its task went on follows that task. */
export function afterTask(tool: ToolPart, task: ConversationTask): ToolPart {
  if (!hasResult(tool)) return started(tool);
  return tool.status === 'background' || task.status === 'running' ? withStatus(tool, BY_TASK[task.status]) : tool;
}

type ResultNote = NonNullable<UserEvent['tool_result_meta']>[number] | undefined;

/** What a result says of a decision that no event told of. Only a rule can be told from the other deciders. */
function decisionIn(note: ResultNote): ToolDecision | undefined {
  const { decision, source } = note?.permission_decision ?? {};
  if (decision !== 'accept' && decision !== 'reject') return undefined;
  return { outcome: decision === 'accept' ? 'allowed' : 'denied', ...(source === 'config' && { by: 'rule' }) };
}

function failureOf(tool: ToolPart, result: ToolResultBlock, note: ResultNote): ToolStatus {
  if (tool.status === 'denied' || tool.status === 'interrupted') return tool.status;
  if (isStopped(result)) return 'interrupted';
  return note?.non_execution_kind === 'permission-rule' ? 'denied' : 'failed';
}

function patchIn({ tool_use_result: details }: UserEvent): readonly PatchHunk[] | undefined {
  const hunks = (details as { structuredPatch?: unknown } | null | undefined)?.structuredPatch;
  return Array.isArray(hunks) && hunks.length > 0 ? (hunks as PatchHunk[]) : undefined;
}

/** The call with its result. `task` is given if the call left its work to one. */
export function finished(call: ToolPart, result: ToolResultBlock, frame: UserEvent, task?: ConversationTask): ToolPart {
  const { liveOutput, ...tool } = call;
  const output = textOf(result.content);
  const note = frame.tool_result_meta?.find(({ id }) => id === tool.id);
  const images = Array.isArray(result.content) ? result.content.filter((block) => block.type === 'image') : [];
  return {
    ...tool,
    status: result.is_error ? failureOf(tool, result, note) : BY_TASK[task?.status ?? 'completed'],
    output,
    ...definedOnly({
      liveOutput: task && liveOutput,
      patch: patchIn(frame),
      decision: tool.decision ?? decisionIn(note),
    }),
    ...(images.length > 0 && { images }),
  };
}
