import { first, firstValueFrom } from 'rxjs';
import { slash, type InitEvent } from '../index.js';
import type { Invocation } from './invocation.js';
import { printTable } from './terminal.js';

/** The CLI tells only names. A tool that is newer than this table is still listed. */
const ABOUT: Readonly<Record<string, readonly [category: string, description: string]>> = {
  Read: ['files', 'Reads a file'],
  Write: ['files', 'Creates or replaces a file'],
  Edit: ['files', 'Replaces text in a file'],
  NotebookEdit: ['files', 'Changes a cell of a Jupyter notebook'],
  Glob: ['files', 'Finds files by name'],
  Grep: ['files', 'Searches in files'],
  Bash: ['shell', 'Runs a command'],
  Monitor: ['shell', 'Watches the output of a background script'],
  WebFetch: ['web', 'Reads a page'],
  WebSearch: ['web', 'Searches the web'],
  Task: ['agents', 'Starts a subagent'],
  TaskStop: ['agents', 'Stops a background task'],
  ListAgents: ['agents', 'Lists the agents within reach'],
  SendMessage: ['agents', 'Writes to one of them'],
  Workflow: ['agents', 'Runs a script that directs subagents'],
  EnterWorktree: ['git', 'Moves into a worktree'],
  ExitWorktree: ['git', 'Leaves it'],
  CronCreate: ['schedule', 'Schedules a prompt'],
  CronDelete: ['schedule', 'Cancels a scheduled prompt'],
  CronList: ['schedule', 'Lists the scheduled prompts'],
  ScheduleWakeup: ['schedule', 'Sets when a loop goes on'],
  AskUserQuestion: ['session', 'Asks the user to choose'],
  EnterPlanMode: ['session', 'Starts planning'],
  ExitPlanMode: ['session', 'Asks for approval of a plan'],
  ReportFindings: ['session', 'Reports what a code review found'],
  Skill: ['session', 'Loads a skill'],
  ToolSearch: ['session', 'Loads the definition of a deferred tool'],
};

export async function tools({ claude }: Invocation): Promise<number> {
  // `/cost` calls no model, and needs no sign-in.
  const events$ = claude.query(slash('cost'), { hermetic: true, persistSession: false });
  const init = await firstValueFrom(
    events$.pipe(first((event): event is InitEvent => event.type === 'system' && event.subtype === 'init')),
  );
  printTable([['NAME', 'CATEGORY', 'DESCRIPTION'], ...init.tools.map((name) => [name, ...(ABOUT[name] ?? ['other'])])]);
  return 0;
}
