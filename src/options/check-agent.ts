import { invalidOptions } from '../errors/claude-error.js';
import { checkBuiltInTool, checkToolSpelling } from './built-in-tools.js';
import { gateMode } from './bypass-gate.js';
import type { AgentDefinition } from './options.js';

/** All that the CLI reads, which is more than {@link AgentDefinition} has. It passes over any other key. */
const KEYS = [
  ...['description', 'prompt', 'tools', 'disallowedTools', 'model', 'skills', 'maxTurns', 'background', 'effort'],
  ...['permissionMode', 'mcpServers', 'hooks', 'memory', 'isolation', 'initialPrompt', 'omitClaudeMd'],
  ...['autoCompactWindow', 'observer', 'observerMessage', 'criticalSystemReminder_EXPERIMENTAL'],
];

/** The CLI splits each entry at commas and spaces. Of a rule it keeps only the tool, but for the agents in `Agent(a, b)`. */
function toolsIn(name: string, entries: readonly string[] = []): string[] {
  return [...String(entries).matchAll(/([^\s,(]+)(\([^)]*\))?/g)].map(([rule, tool = '', content]) => {
    if (!content || content === '(*)' || tool === 'Agent' || tool === 'Task') return tool;
    throw invalidOptions(
      `The agent "${name}" would take "${rule}" as all of ${tool}. Give the rule to the run's "allowedTools" or "disallowedTools".`,
    );
  });
}

/** Refuses what the CLI would accept in an agent, and pass over. */
export function checkAgent(name: string, agent: AgentDefinition): void {
  const unknown = Object.keys(agent).find((key) => !KEYS.includes(key));
  if (unknown) throw invalidOptions(`The agent "${name}" has no key "${unknown}". Its keys are ${KEYS.join(', ')}.`);
  gateMode(`The agent "${name}"`, agent.permissionMode);
  for (const tool of toolsIn(name, agent.tools)) if (tool !== '*') checkBuiltInTool(tool);
  for (const tool of toolsIn(name, agent.disallowedTools)) checkToolSpelling(tool);
}
