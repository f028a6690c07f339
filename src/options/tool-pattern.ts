import { invalidOptions } from '../errors/claude-error.js';

/** A rule of `allowedTools` or `disallowedTools`, taken apart. */
export interface ToolPattern {
  /** The tool, or an MCP server as `mcp__server`. */
  readonly toolName: string;
  /** What stands in the brackets. */
  readonly ruleContent?: string;
}

function isBalanced(text: string): boolean {
  let depth = 0;
  for (const [bracket] of text.matchAll(/\\.|[()]/g)) {
    if (bracket === '(') depth++;
    if (bracket === ')' && --depth < 0) return false;
  }
  return depth === 0;
}

/** Takes a rule apart. It throws on a malformed one, which the CLI would accept in silence and never apply. */
export function parseToolPattern(pattern: string): ToolPattern {
  const refuse = (why: string): Error => invalidOptions(`The tool pattern ${JSON.stringify(pattern)} ${why}.`);
  if (/\p{Cc}/u.test(pattern)) throw refuse('holds a control character');
  const [, toolName, ruleContent] = /^([^(),\s]*)(?:\((.*)\))?$/s.exec(pattern) ?? [];
  if (!isBalanced(ruleContent ?? pattern)) throw refuse('has unbalanced brackets');
  if (toolName === undefined) throw refuse('must be one rule, such as Read or Bash(git *)');
  if (toolName === '') throw refuse('names no tool');
  if (ruleContent === '') throw refuse('has empty brackets');
  return ruleContent === undefined ? { toolName } : { toolName, ruleContent };
}

/**
 * A rule for a built-in tool. A path rule for `Edit` covers `Write` too.
 *
 * @example
 * toolPattern('Bash', 'git *'); // Bash(git *)
 */
export function toolPattern(toolName: string, ruleContent?: string): string {
  const pattern = ruleContent === undefined ? toolName : `${toolName}(${ruleContent})`;
  parseToolPattern(pattern);
  return pattern;
}

/** A rule for all the tools of an MCP server, or for one of them. */
export const mcpToolPattern = (server: string, tool?: string): string =>
  toolPattern(tool === undefined ? `mcp__${server}` : `mcp__${server}__${tool}`);
