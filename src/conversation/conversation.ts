import type { ClaudeErrorData } from '../errors/claude-error.js';
import type { ElicitationRequest } from '../events/elicitation.js';
import type { PermissionRequest, PermissionSettledEvent } from '../events/permissions.js';
import type { Citation, Usage } from '../events/result.js';
import type { ContentBlock, DocumentBlock, ImageBlock } from '../events/schemas/content.js';
import type { Open } from '../events/schemas/open.js';

/** Text that the user or the model wrote. */
export interface TextPart {
  /** What kind of part it is. */
  readonly type: 'text';
  /** It stays the same while the text grows. */
  readonly id: string;
  /** The text so far. Blocks that follow one another in a response are one part. */
  readonly text: string;
  /** The sources that the model gave for stretches of the text. */
  readonly citations?: readonly Citation[];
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

/**
 * Where a tool call stands. It is `preparing` while the model writes its input, then `pending` until an event shows
 * that it was allowed. It is `background` when it has returned and its task goes on.
 */
export type ToolStatus =
  | 'preparing'
  | 'pending'
  | 'awaiting_approval'
  | 'running'
  | 'background'
  | 'completed'
  | 'failed'
  | 'denied'
  | 'interrupted';

/** How the permission for a call was settled. A call whose request was `withdrawn` did not run. */
export type ToolDecision = Readonly<Pick<PermissionSettledEvent, 'outcome' | 'by' | 'at'>>;

/** One hunk of a unified diff. */
export interface PatchHunk {
  /** Its first line in the old file, from 1. */
  readonly oldStart: number;
  /** How many lines of the old file it covers. */
  readonly oldLines: number;
  /** Its first line in the new file, from 1. */
  readonly newStart: number;
  /** How many lines of the new file it covers. */
  readonly newLines: number;
  /** Each starts with a space, `-` or `+`. */
  readonly lines: readonly string[];
}

/** A tool call, with its result once there is one. */
export interface ToolPart {
  /** What kind of part it is. */
  readonly type: 'tool';
  /** The id of its `tool_use` block, which a permission request names as `toolUseId`. */
  readonly id: string;
  /** The tool, such as `Bash`. */
  readonly name: string;
  /** Its arguments: those written so far while it is `preparing`, and once it is allowed, those that ran. */
  readonly input: Readonly<Record<string, unknown>>;
  /** Where it stands. */
  readonly status: ToolStatus;
  /** The text of the result. */
  readonly output?: string;
  /** The end of what a command has printed so far. Only a session has it. */
  readonly liveOutput?: string;
  /** What an edit or an overwrite changed in its file, by the CLI's own diff. It gives none for a subagent's. */
  readonly patch?: readonly PatchHunk[];
  /** The images in the result. */
  readonly images?: readonly ImageBlock[];
  /** Who allowed or denied it, and when. */
  readonly decision?: ToolDecision;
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
  /** Who wrote it. `system` is a compaction or a notice of the CLI. A slash command's output is from the `assistant`. */
  readonly role: 'user' | 'assistant' | 'system';
  /** Its pieces, in order. */
  readonly parts: readonly MessagePart[];
  /** When it was written, in epoch milliseconds. A response has it once its first block is whole. */
  readonly at?: number;
  /** Set on a prompt that joined a running turn, and so began none. */
  readonly joined?: boolean;
}

/** A prompt that waits for its turn. */
export interface QueuedPrompt {
  /** The id that its message will have. */
  readonly id: string;
  /** The prompt. */
  readonly content: string | readonly ContentBlock[];
  /** Set when it is to join the running turn before that turn's next request. */
  readonly when?: 'next-step';
}

/** A command or a subagent that the CLI tracks, and that can outlive its turn. */
export interface ConversationTask {
  /** What `Session.stopTask` takes. */
  readonly id: string;
  /** What does the work. */
  readonly kind: Open<'command' | 'subagent'>;
  /** What it is doing. */
  readonly description: string;
  /** Where it stands. */
  readonly status: 'running' | 'completed' | 'failed' | 'stopped';
  /** The id of the call that started it. */
  readonly toolUseId?: string;
}

/** An item of the model's own to-do list. */
export interface Todo {
  /** Unique within the list. */
  readonly id: string;
  /** What is to be done. */
  readonly text: string;
  /** Where it stands. */
  readonly status: 'pending' | 'in_progress' | 'completed';
}

/** The set-up and the meters of a conversation. Each field is absent until it is known. */
export interface ConversationInfo {
  /** The main agent's model. */
  readonly model?: string;
  /** The permission mode. */
  readonly permissionMode?: string;
  /** The conversation's title. */
  readonly title?: string;
  /** How much of the context window the latest request took. Its size is known once a turn has ended. */
  readonly context?: { readonly usedTokens: number; readonly maxTokens?: number };
  /** The latest word on a subscription's limit. `resetsAt` is in epoch milliseconds, and `utilization` from 0 to 1. */
  readonly rateLimit?: {
    readonly status: Open<'allowed' | 'allowed_warning' | 'rejected'>;
    readonly type?: string;
    readonly resetsAt?: number;
    readonly utilization?: number;
  };
  /** The slash commands, named without their slash. */
  readonly commands?: readonly {
    readonly name: string;
    readonly description?: string;
    readonly argumentHint?: string;
  }[];
  /** The MCP servers. */
  readonly mcpServers?: readonly { readonly name: string; readonly status: Open<'connected' | 'failed' | 'pending'> }[];
}

/** One finished turn. */
export interface TurnSummary {
  /** The id of its prompt. A turn that the CLI began by itself has none. */
  readonly promptId?: string;
  /** How it ended. */
  readonly status: 'completed' | 'interrupted' | 'failed';
  /** US dollars spent since the turn before it. */
  readonly costUsd: number;
  /** The main agent's tokens. */
  readonly usage: Usage;
  /** Why it failed. */
  readonly error?: ClaudeErrorData;
}

/**
 * What the agent is doing. Between turns it is `idle`, or `interrupted` or `failed` if the last one ended so.
 * It is `background` while only tasks run, and `suspended` while a turn is stored and has no process.
 */
export type ConversationStatus =
  | 'idle'
  | 'running'
  | 'awaiting_approval'
  | 'retrying'
  | 'compacting'
  | 'background'
  | 'suspended'
  | 'interrupted'
  | 'failed';

/** Everything that a chat UI shows, as immutable plain JSON. Whatever has not changed keeps its identity. */
export interface Conversation {
  /** Oldest first. The array is built when it is first read, so a state that nobody looks at costs nothing. */
  readonly messages: readonly Message[];
  /** The requests that wait for an answer, oldest first. */
  readonly pendingPermissions: readonly PermissionRequest[];
  /** The questions of MCP servers that wait for an answer, oldest first. */
  readonly pendingElicitations: readonly ElicitationRequest[];
  /** The commands and subagents that the CLI has tracked, oldest first, finished ones included. */
  readonly tasks: readonly ConversationTask[];
  /** The model's to-do list. */
  readonly todos: readonly Todo[];
  /** The set-up and the meters. */
  readonly info: ConversationInfo;
  /** The prompts that wait for their turn, next first. */
  readonly queued: readonly QueuedPrompt[];
  /** What the agent is doing. */
  readonly status: ConversationStatus;
  /** US dollars so far, the running turn included. */
  readonly costUsd: number;
  /** The main agent's tokens, over `turns`, the history before them and the turns that were rewound. */
  readonly usage: Usage;
  /** Each finished turn. Of a transcript's, only those that ended in an API error are here, with no cost or tokens. */
  readonly turns: readonly TurnSummary[];
  /** Why the last turn failed. The next turn clears it. */
  readonly error?: ClaudeErrorData;
}
