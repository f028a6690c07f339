import type { ContentBlock } from './schemas/content.js';

/** A command for the CLI itself, made by {@link slash}. */
export interface SlashCommand {
  /** The command line, such as `/compact`. */
  readonly command: string;
}

/** One earlier turn of a conversation that is given as a single prompt. */
export interface PromptTurn {
  /** Who spoke. */
  readonly role: 'user' | 'assistant';
  /** What was said. */
  readonly content: string | readonly ContentBlock[];
}

/**
 * What to send: text, content blocks, a slash command, or a list of turns that becomes one message.
 * Text is literal, so `@path` reads no file and `/command` runs nothing, unless `expandPrompt` is set.
 */
export type Prompt = string | readonly ContentBlock[] | readonly PromptTurn[] | SlashCommand;

/**
 * A slash command as a prompt. The CLI expands `@path` in `args`, so keep untrusted text out of them.
 *
 * @example
 * session.send(slash('compact', 'Keep the API decisions'));
 */
export const slash = (name: string, args = ''): SlashCommand => ({
  command: `/${name.replace(/^\//, '')} ${args.trim()}`.trim(),
});
