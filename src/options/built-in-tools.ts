import { invalidOptions } from '../errors/claude-error.js';
import { isOneEdit } from './is-one-edit.js';

/** The CLI's built-in tools. Some exist only with certain models, accounts, platforms or options. */
const BUILT_IN_TOOLS = [
  ...['Read', 'Write', 'Edit', 'NotebookEdit', 'Glob', 'Grep', 'LSP', 'Bash', 'PowerShell', 'Monitor'],
  ...['WebFetch', 'WebSearch', 'Skill', 'ToolSearch', 'StructuredOutput', 'ReportFindings', 'Workflow'],
  ...['Agent', 'Task', 'TaskStop', 'SendMessage', 'ListAgents', 'EnterWorktree', 'ExitWorktree'],
  ...['TodoWrite', 'TaskCreate', 'TaskGet', 'TaskList', 'TaskUpdate', 'EnterPlanMode', 'ExitPlanMode'],
  ...['AskUserQuestion', 'SendUserMessage', 'SendUserFile', 'SendFile', 'PushNotification', 'Artifact'],
  ...['CronCreate', 'CronDelete', 'CronList', 'ScheduleWakeup', 'RemoteTrigger'],
  ...['ListMcpResourcesTool', 'ReadMcpResourceTool', 'ReadMcpResourceDirTool', 'WaitForMcpServers'],
];

/** A rule may name a tool of another release, as `LS` was, so only a slip in a known name is taken to match nothing. */
export function checkToolSpelling(name: string): void {
  if (BUILT_IN_TOOLS.includes(name) || name === 'LS' || name.includes('*')) return;
  const meant = BUILT_IN_TOOLS.find((tool) => isOneEdit(tool.toLowerCase(), name.toLowerCase()));
  if (meant) throw invalidOptions(`There is no tool "${name}". Write "${meant}".`);
}

/** The CLI passes over a name in `--tools` that it does not know, and tells of it only once a request has gone. */
export function checkBuiltInTool(name: string): void {
  if (BUILT_IN_TOOLS.includes(name) || name === 'default' || name.startsWith('mcp__')) return;
  checkToolSpelling(name);
  throw invalidOptions(`"tools" names "${name}", which is no built-in tool. They are ${BUILT_IN_TOOLS.join(', ')}.`);
}
