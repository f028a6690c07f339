import type { ClaudeErrorData } from '../errors/claude-error.js';
import type { PermissionRequest } from '../events/permissions.js';
import type { Usage } from '../events/result.js';
import type { ContentBlock, DocumentBlock, ImageBlock } from '../events/schemas/content.js';

/** Text that the user or the model wrote. */
export interface TextPart {
  /** What kind of part it is. */
  readonly type: 'text';
  /** It stays the same while the text grows. */
  readonly id: string;
  /** The text so far. */
  readonly text: string;
}

/** The model's reasoning. */
export interface ThinkingPart {
  /** What kind of part it is. */
  readonly type: 'thinking';
  /** It stays the same while the text grows. */
  readonly id: string;
  /** The reasoning so far. */
  readonly text: string;
}

/** Where a tool call stands. While it is `preparing`, the model is still writing its input. */
export type ToolStatus =
  'preparing' | 'awaiting_approval' | 'running' | 'completed' | 'failed' | 'denied' | 'interrupted';

/** A tool call, with its result once there is one. */
export interface ToolPart {
  /** What kind of part it is. */
  readonly type: 'tool';
  /** The id of its `tool_use` block, which a permission request names as `toolUseId`. */
  readonly id: string;
  /** The tool, such as `Bash`. */
  readonly name: string;
  /** The arguments that the model gave; empty while it is `preparing`. */
  readonly input: Readonly<Record<string, unknown>>;
  /** Where it stands. */
  readonly status: ToolStatus;
  /** The text of the result. */
  readonly output?: string;
  /** What the subagent that this call started has written. */
  readonly messages?: readonly Message[];
}

/** An image or a document in a prompt. */
export interface AttachmentPart {
  /** What kind of part it is. */
  readonly type: 'attachment';
  /** Unique within its message. */
  readonly id: string;
  /** The block as it was sent. */
  readonly block: ImageBlock | DocumentBlock;
}

/** The place where the CLI summarised what came before. The earlier messages stay in the conversation. */
export interface CompactionPart {
  /** What kind of part it is. */
  readonly type: 'compaction';
  /** Unique within its message. */
  readonly id: string;
}

/** A piece of a message, a union on `type`. */
export type MessagePart = TextPart | ThinkingPart | ToolPart | AttachmentPart | CompactionPart;

/** One prompt, one response of the model, or one notice of the CLI. */
export interface Message {
  /** The prompt's id, or the API's id for the response. It never changes. */
  readonly id: string;
  /** Who wrote it. `system` is the CLI: a compaction, or the output of a slash command. */
  readonly role: 'user' | 'assistant' | 'system';
  /** Its pieces, in order. */
  readonly parts: readonly MessagePart[];
}

/** A prompt that waits for its turn. */
export interface QueuedPrompt {
  /** The id that its message will have. */
  readonly id: string;
  /** The prompt. */
  readonly content: string | readonly ContentBlock[];
}

/** The books of one finished turn. */
export interface TurnSummary {
  /** The id of its prompt. A turn that the CLI began by itself has none. */
  readonly promptId?: string;
  /** How it ended. */
  readonly status: 'completed' | 'interrupted' | 'failed';
  /** US dollars spent since the turn before it. */
  readonly costUsd: number;
  /** The main agent's tokens. */
  readonly usage: Usage;
}

/** What the agent is doing. Between turns it is `idle`, or `interrupted` or `failed` if the last one ended so. */
export type ConversationStatus =
  'idle' | 'running' | 'awaiting_approval' | 'retrying' | 'compacting' | 'interrupted' | 'failed';

/** Everything that a chat UI shows, as immutable plain JSON. Whatever has not changed keeps its identity. */
export interface Conversation {
  /** Oldest first. The array is built when it is first read, so a state that nobody looks at costs nothing. */
  readonly messages: readonly Message[];
  /** The requests that wait for an answer, oldest first. */
  readonly pendingPermissions: readonly PermissionRequest[];
  /** The prompts that wait for their turn, next first. */
  readonly queued: readonly QueuedPrompt[];
  /** What the agent is doing. */
  readonly status: ConversationStatus;
  /** US dollars so far, the running turn included. */
  readonly costUsd: number;
  /** The main agent's tokens, over `turns` and the history before them. */
  readonly usage: Usage;
  /** Each finished turn. Those of a transcript, which records neither their cost nor their end, are not here. */
  readonly turns: readonly TurnSummary[];
  /** Why the last turn failed. The next turn clears it. */
  readonly error?: ClaudeErrorData;
}
