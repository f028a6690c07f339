import { invalidOptions, type ClaudeError } from '../errors/claude-error.js';
import type { Prompt, PromptTurn } from '../events/prompt.js';
import type { ContentBlock } from '../events/schemas/content.js';
import { isRecord } from '../options/checks.js';
import type { Options } from '../options/options.js';

/** A prompt, ready to be sent. */
export interface UserMessage {
  readonly content: string | readonly ContentBlock[];
  /** Whether `@path` and `/command` stay plain text. */
  readonly isLiteral: boolean;
  /** The name of the command, for a prompt made by `slash`. */
  readonly command?: string;
}

/** A slash command or skill, as the `initialize` reply and each `commands_changed` frame list them. */
export interface KnownCommand {
  readonly name: string;
  readonly aliases?: readonly string[] | undefined;
}

/** What a plugin brings is listed as `plugin:name`, and also answers to `name`. */
export const isCalled = (listed: string, name: string): boolean => listed === name || listed.endsWith(`:${name}`);

export const hasCommand = (known: readonly KnownCommand[], wanted: string): boolean =>
  known.some(({ name, aliases = [] }) => isCalled(name, wanted) || aliases.includes(wanted));

/** The CLI would send a command that it does not know to the model, as text. Its list lacks the prompts of MCP servers. */
export function checkCommand(
  { command }: UserMessage,
  known: readonly KnownCommand[] | undefined,
): ClaudeError | undefined {
  if (command === undefined || !known || command.startsWith('mcp__') || hasCommand(known, command)) return undefined;
  return invalidOptions(`There is no command /${command}. A project's commands and skills need "settingSources".`);
}

/** A cycle or a BigInt would otherwise throw as the prompt is written, where no caller can catch it. */
function isJson(value: unknown): boolean {
  try {
    return !!JSON.stringify(value);
  } catch {
    return false;
  }
}

const isBlank = (text: unknown): boolean => typeof text === 'string' && text.trim() === '';

function checked(content: unknown): string | readonly ContentBlock[] {
  // An empty prompt is a paid turn, and nearly always a mistake.
  if ([content].flat().every((part) => isBlank(isRecord(part) && part.type === 'text' ? part.text : part))) {
    throw invalidOptions('The prompt is empty.');
  }
  if (typeof content === 'string') return content;
  const isBlock = (block: unknown): boolean =>
    isRecord(block) &&
    (block.type === 'text'
      ? typeof block.text === 'string'
      : (block.type === 'image' || block.type === 'document') && isRecord(block.source));
  if (Array.isArray(content) && content.every(isBlock) && isJson(content)) return content as ContentBlock[];
  throw invalidOptions(
    'A prompt must be a string, a list of text, image and document blocks, a list of turns, or slash().',
  );
}

/** The CLI takes only user messages, so earlier turns are given as one, each under a heading. */
function joinTurns(turns: readonly PromptTurn[]): string | ContentBlock[] {
  const blocks = turns.flatMap(({ role, content }): ContentBlock[] => {
    if (role !== 'user' && role !== 'assistant')
      throw invalidOptions('The role of a turn must be "user" or "assistant".');
    const body = checked(content);
    return [
      { type: 'text', text: `## ${role}` },
      ...(typeof body === 'string' ? [{ type: 'text' as const, text: body }] : body),
    ];
  });
  return blocks.every((block) => block.type === 'text') ? blocks.map(({ text }) => text).join('\n\n') : blocks;
}

export function toUserMessage(prompt: Prompt, { expandPrompt = false, sealed = false }: Options): UserMessage {
  if (isRecord(prompt) && typeof prompt.command === 'string') {
    // The CLI would read any `@path` in it.
    if (sealed && prompt.command.includes('@')) throw invalidOptions('A command in a sealed run cannot hold "@".');
    return { content: prompt.command, isLiteral: false, command: prompt.command.slice(1).split(/\s/, 1).join('') };
  }
  const isTurns = Array.isArray(prompt) && prompt.some((item) => isRecord(item) && 'role' in item);
  return { content: isTurns ? joinTurns(prompt as PromptTurn[]) : checked(prompt), isLiteral: !expandPrompt };
}

/** `next` lets it into the running turn, and `later` keeps it out of a turn that the CLI has begun by itself. */
export const toUserFrame = (uuid: string, { content, isLiteral }: UserMessage, joins: boolean): object => ({
  type: 'user',
  uuid,
  parent_tool_use_id: null,
  priority: joins ? 'next' : 'later',
  ...(isLiteral && { client_composed: true }),
  message: { role: 'user', content },
});
