// What the library says to the model. Text that starts with NOTE_MARK is no part of the conversation that a user sees.
import type { UserMessage } from '../connection/user-message.js';
import { NOTE_MARK } from '../events/note-mark.js';
import type { Approval, Task } from './state.js';

/** The model sees its earlier tool results, and not the error. Sending the prompt again would repeat the tools. */
export const CONTINUE: UserMessage = { content: 'continue', isLiteral: true };

export const RESUME: UserMessage = {
  content:
    `${NOTE_MARK} Your work was paused and now goes on. Continue from where you left off, without mentioning the ` +
    'pause. Repeat each tool call that was not run, with the same input. Do not repeat one that has run.',
  isLiteral: true,
};

export const PUT_OFF = `${NOTE_MARK} This call was not run, because the work is being paused. Repeat it when the work goes on.`;

export const STOPPED = 'The host stopped this turn.';

export const WAITS_FOR_COMMANDS =
  'Your answer is not delivered while a background command is running. If this one does not end by itself, as a ' +
  'server does not, stop it before you give your final answer.';

const LONGEST_SUMMARY = 2000;

export function summaryOf(toolName: string, input: unknown): string {
  const text = `${toolName} ${JSON.stringify(input)}`;
  return text.length > LONGEST_SUMMARY ? `${text.slice(0, LONGEST_SUMMARY)}…` : text;
}

export const toolLimitReached = (maxToolCalls: number): string =>
  `This turn has used its ${maxToolCalls} tool calls. Call no more tools, and answer now with what you have.`;

export const outcomeUnknown = (summary: string): string =>
  `This call had started when the host went down, and its outcome is unknown: ${summary}. Do not run it again ` +
  'before you have checked what it did.';

export const callStopped = (summary: string): string =>
  `This call was stopped while it ran, because the host shut down, so its outcome is unknown: ${summary}. The user ` +
  'did not reject it. Check what it did before you go on.';

export const taskStopped = ({ id, isCommand, description }: Task): string =>
  isCommand
    ? `The command ${id} (${description}) was stopped before it ended, because the host shut down.`
    : `The subagent ${id} (${description}) was stopped before it ended, so its report is incomplete. Finish its ` +
      'work without repeating what it has done.';

export const shellWasReset = (cwd: string): string =>
  `Your shell has started afresh, and is no longer in ${cwd}. Go back there before any command that depends on it.`;

export const notRunElsewhere = (cwd: string): string =>
  `${NOTE_MARK} This call was not run, because it was meant for ${cwd}, and your shell has started afresh elsewhere. ` +
  'Change to that folder in a call of its own, and then repeat this one.';

export const callNotRun = (summary: string, remark = ''): string =>
  `This call was not run, whatever its result says: ${summary}.${remark} Repeat it now, with exactly the same input.`;

export function callDropped({ request, answer }: Approval): string {
  const why = answer?.decision.behavior === 'deny' ? `It was denied: ${answer.decision.message}` : STOPPED;
  return `This call was not run, and must not be repeated: ${summaryOf(request.toolName, request.input)}. ${why}`;
}

export function approvalNote(approval: Approval): string {
  const { request, answer } = approval;
  if (answer?.decision.behavior === 'deny') return callDropped(approval);
  // The history has the whole input of the main agent's call, and nothing of a subagent's.
  const call = request.agentId
    ? `${request.toolName} ${JSON.stringify(request.input)}`
    : summaryOf(request.toolName, request.input);
  return callNotRun(call, answer ? ' It has been approved.' : '');
}
