// A new process forgets a `cd`, and a command means something else in another folder.
import type { HookInput } from '../options/hooks.js';
import { approvalFor } from './approvals.js';
import type { Draft } from './draft.js';
import { notRunElsewhere, shellWasReset } from './notes.js';

const SHELL_TOOLS = ['Bash', 'PowerShell', 'Monitor'];

/** Gives the folder that the shell had moved to in an earlier process, if this one has begun in another. */
function leftFolder(draft: Draft, { cwd, agent_id }: HookInput): string | undefined {
  const { shell } = draft.resume;
  const process = draft.processCount;
  if (agent_id || (shell?.cwd === cwd && shell?.process === process)) return undefined;
  const isNew = shell?.process !== process;
  draft.resume = { ...draft.resume, shell: { cwd, process, start: isNew ? cwd : shell.start } };
  return isNew && shell && shell.cwd !== shell.start && shell.cwd !== cwd ? shell.cwd : undefined;
}

/** Notes where the shell is at a gate. For a command that was meant for another folder, it gives why that may not run. */
export function followShell(draft: Draft, hook: HookInput): string | undefined {
  const leftCwd = leftFolder(draft, hook);
  if (hook.hook_event_name === 'PreToolUse' && SHELL_TOOLS.includes(hook.tool_name)) {
    const approval = approvalFor(draft, hook.tool_name, hook.tool_input);
    const meantCwd = leftCwd ?? (approval && (approval.cwd ?? draft.resume.shell?.start));
    if (meantCwd && meantCwd !== hook.cwd) return notRunElsewhere(meantCwd);
  }
  if (leftCwd) draft.notes = [...draft.notes, shellWasReset(leftCwd)];
  return undefined;
}
