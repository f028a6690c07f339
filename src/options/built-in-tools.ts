import { invalidOptions } from '../errors/claude-error.js';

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

/** A rule may name a tool of a later release, so only a known name in the wrong case is sure to match nothing. */
export function checkToolCase(name: string): void {
  const meant = BUILT_IN_TOOLS.find((tool) => tool.toLowerCase() === name.toLowerCase());
  if (meant && meant !== name) throw invalidOptions(`There is no tool "${name}". Write "${meant}".`);
}

/** The CLI passes over a name in `--tools` that it does not know, and tells of it only once a request has gone. */
export function checkBuiltInTool(name: string): void {
  if (BUILT_IN_TOOLS.includes(name) || name === 'default' || name.startsWith('mcp__')) return;
  checkToolCase(name);
  throw invalidOptions(`"tools" names "${name}", which is no built-in tool. They are ${BUILT_IN_TOOLS.join(', ')}.`);
}
