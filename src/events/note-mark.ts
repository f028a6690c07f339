import type { ToolResultBlock } from './schemas/content.js';
import { textOf } from './text-of.js';

/** Starts what the library itself says to the model, which is no part of the conversation that a user sees. */
export const NOTE_MARK = '<rxclaude-note>';

/** A retry says `continue`, as a person might, so it is told apart by the version digit of its UUID. */
export const asNoteId = (uuid: string): string => `${uuid.slice(0, 14)}8${uuid.slice(15)}`;

export const isNote = (uuid: string, text: string): boolean =>
  text.startsWith(NOTE_MARK) || (text === 'continue' && uuid === asNoteId(uuid));

/** Whether a result only tells the model that a suspension kept its call from running. A hook's name can come first. */
export const isPutOff = ({ is_error, content }: ToolResultBlock): boolean =>
  is_error === true &&
  textOf(content)
    .replace(/^PreToolUse:\S+ hook error: /, '')
    .startsWith(NOTE_MARK);
