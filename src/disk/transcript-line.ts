import { stripVTControlCharacters } from 'node:util';
import { isNote } from '../events/note-mark.js';
import type { Frame, PromptEvent } from '../events/claude-event.js';
import { definedOnly } from '../events/defined-only.js';
import type { AssistantEvent, UserEvent } from '../events/schemas/messages.js';
import { textOf } from '../events/text-of.js';

type Content = UserEvent['message']['content'];

interface JoinedPrompt {
  commandMode?: string;
  prompt?: Content;
  source_uuid?: string;
}

interface HookRun {
  hookEvent?: string;
  hookName?: string;
  toolUseID?: string;
  stdout?: string;
}

/** The fields of a transcript line that are read here. The format is the CLI's own, so any of them can be absent. */
export interface TranscriptLine {
  type?: string;
  subtype?: string;
  uuid?: string;
  parentUuid?: string | null;
  /** On a compaction, which has no parent: the line that it follows. */
  logicalParentUuid?: string;
  /** Set on a subagent's lines. */
  isSidechain?: boolean;
  agentId?: string;
  sessionId?: string;
  timestamp?: string;
  cwd?: string;
  gitBranch?: string;
  message?: Partial<Omit<AssistantEvent['message'], 'content'>> & { content?: Content };
  /** The text of a `system` line. */
  content?: unknown;
  toolUseResult?: unknown;
  toolDenialKind?: string;
  permissionDecision?: { decision?: string; source?: string; reasonType?: string };
  /** Set on a result whose call ran with another input than the model's. It names who changed that, in order. */
  executedInput?: { sources?: string[] };
  isMeta?: boolean;
  isCompactSummary?: boolean;
  origin?: { kind?: string };
  promptSource?: string;
  attachment?: TranscriptLine & JoinedPrompt & HookRun;
  error?: string;
  isApiErrorMessage?: boolean;
  apiErrorStatus?: number;
  isAbortedMidStream?: boolean;
  compactMetadata?: { trigger?: string; preTokens?: number; postTokens?: number };
  totalCostUSD?: number;
  customTitle?: string;
  aiTitle?: string;
  /** These mark a rewind: the first line that it dropped, and the last message that it kept. */
  rewound?: boolean;
  cutUuid?: string;
  leafUuid?: string | null;
  /** The folder to which the session has moved, such as a worktree. */
  relocatedCwd?: string;
  worktreeSession?: { originalCwd?: string } | null;
}

/** How the text begins that the CLI itself writes in the user's role. */
const CLI_TEXT =
  /^(<(local-command-\w+|bash-std\w+|task-notification|system-reminder)>|\[Request interrupted by user|Continue from where you left off\.$)/;

/** The CLI's log of its API requests, which it does not mirror. */
export const isRequestLog = ({ type = '' }: TranscriptLine): boolean => /^api-request(-shape|-blob)?$/.test(type);

/** Lines that log API requests hold copies of messages too, from which no session resumes. */
export const blocksOf = ({
  type,
  message,
}: TranscriptLine): readonly { type: string; id?: string; tool_use_id?: string; input?: Record<string, unknown> }[] =>
  (type === 'user' || type === 'assistant') && Array.isArray(message?.content) ? message.content.filter(Boolean) : [];

export const holdsToolResult = (line: TranscriptLine): boolean =>
  blocksOf(line).some((block) => block.type === 'tool_result');

/** The CLI makes up a reply of its own to close a turn that a crash left open. */
export const isFiller = (line: TranscriptLine): boolean =>
  line.message?.model === '<synthetic>' && !line.isApiErrorMessage && !line.error;

const isFromUser = ({ isMeta, isCompactSummary, origin, promptSource }: TranscriptLine): boolean =>
  !isMeta && !isCompactSummary && (origin?.kind ?? 'human') === 'human' && promptSource !== 'system';

const textInTag = (text: string, tag: string): string | undefined => text.split(`<${tag}>`)[1]?.split(`</${tag}>`)[0];

/** A slash command is stored as markup, and was typed as `/name args`. */
function typedCommand(text: string): string | undefined {
  if (!text.startsWith('<command-')) return undefined;
  return textInTag(text, 'command-name')
    ?.concat(' ', textInTag(text, 'command-args') ?? '')
    .trim();
}

/** What is left of a message that names no source, as older releases wrote them, without the CLI's own text. */
function typedPart(content: Content): Content | undefined {
  if (typeof content === 'string') return CLI_TEXT.test(content) ? undefined : (typedCommand(content) ?? content);
  const blocks = content.filter((block) => !CLI_TEXT.test(textOf([block])));
  return blocks.length > 0 ? (typedCommand(textOf(blocks)) ?? blocks) : undefined;
}

function sentContent(line: TranscriptLine): Content | undefined {
  if (line.type !== 'user' || !isFromUser(line) || holdsToolResult(line)) return undefined;
  const content = line.message?.content;
  if (typeof content !== 'string' && !Array.isArray(content)) throw new Error('A user line with no content');
  // A line that names its source was really sent, whatever its text looks like.
  return line.promptSource ? content : typedPart(content);
}

/** Whether the CLI ran this line as the command `/name`. Text that was only sent names a source. */
export const isCommand = (line: TranscriptLine, name: string): boolean =>
  !line.promptSource && textOf(line.message?.content).startsWith(`<command-name>/${name}<`);

/** What the user sent, if this line records that. */
export function promptOf(line: TranscriptLine): PromptEvent | undefined {
  // A prompt that joined a running turn is stored as an attachment, which has a `uuid` of its own.
  const joined = line.attachment?.commandMode === 'prompt' && isFromUser(line.attachment) ? line.attachment : undefined;
  const content = (joined ? joined.prompt : sentContent(line)) as PromptEvent['content'] | undefined;
  if (content === undefined || isNote(line.uuid ?? '', textOf(content))) return undefined;
  const prompt: PromptEvent = { type: 'prompt', id: joined?.source_uuid ?? line.uuid ?? '', content };
  const at = Date.parse(line.timestamp ?? '');
  if (joined) prompt.joined = true;
  if (!Number.isNaN(at)) prompt.at = at;
  return prompt;
}

function resultMeta(line: TranscriptLine): object[] | undefined {
  const { toolDenialKind, permissionDecision: made } = line;
  if (!toolDenialKind && !made) return undefined;
  const fields = definedOnly({
    non_execution_kind: toolDenialKind,
    permission_decision:
      made && definedOnly({ decision: made.decision, source: made.source, reason_type: made.reasonType }),
  });
  return blocksOf(line).flatMap(({ tool_use_id: id }) => (id ? { id, ...fields } : []));
}

/** The fields that stdout has beside `message`, or nothing if stdout has no frame for such a line. */
function frameFields(line: TranscriptLine, isSubagent: boolean): Record<string, unknown> | undefined {
  if (line.type === 'assistant' && !isFiller(line)) {
    return {
      error: line.error ?? (line.isApiErrorMessage ? 'unknown' : undefined),
      is_api_error_message: line.isApiErrorMessage,
      api_error_status: line.apiErrorStatus,
      aborted: line.isAbortedMidStream,
    };
  }
  if (line.type === 'user' && holdsToolResult(line)) {
    return { tool_use_result: line.toolUseResult, tool_result_meta: resultMeta(line) };
  }
  // What a subagent is asked is a frame, and no prompt of the conversation.
  if (isSubagent) return sentContent(line) === undefined ? undefined : {};
  if (line.type === 'system' && line.subtype === 'compact_boundary') {
    const { trigger, preTokens: pre_tokens, postTokens: post_tokens } = line.compactMetadata ?? {};
    return { subtype: line.subtype, compact_metadata: definedOnly({ trigger, pre_tokens, post_tokens }) };
  }
  return undefined;
}

/** The end of a background task is stored as the markup that told the model of it. */
function taskNotification(line: TranscriptLine): Record<string, unknown> | undefined {
  if ((line.attachment ?? line).origin?.kind !== 'task-notification') return undefined;
  const text = textOf(line.attachment?.prompt ?? line.message?.content);
  const [task_id, tool_use_id, status] = ['task-id', 'tool-use-id', 'status'].map((tag) => textInTag(text, tag));
  if (!task_id || !status) return undefined;
  const ending = status === 'killed' ? 'stopped' : status;
  return { type: 'system', subtype: 'task_notification', task_id, tool_use_id, status: ending };
}

/** A slash command's output is stored as markup, where stdout has a reply that the CLI wrote. */
function commandOutput({ subtype, content, uuid }: TranscriptLine): Record<string, unknown> | undefined {
  if (subtype !== 'local_command' || typeof content !== 'string') return undefined;
  const [, output = ''] = /^<local-command-std\w+>(.*)<\/local-command-std\w+>$/s.exec(content) ?? [];
  const text = stripVTControlCharacters(output).trim();
  if (!text || !uuid) return undefined;
  const message = { id: uuid, role: 'assistant', model: '<synthetic>', content: [{ type: 'text', text }] };
  return { type: 'assistant', message };
}

/** The line under the names that stdout uses, yet to be checked. `parentToolUseId` is the call that a subagent serves. */
export function frameOf(line: TranscriptLine, parentToolUseId: string | null): Frame | undefined {
  const rebuilt = taskNotification(line) ?? commandOutput(line);
  const fields = rebuilt ?? frameFields(line, parentToolUseId !== null);
  if (!fields) return undefined;
  const { type, message } = rebuilt ?? line;
  const { uuid, sessionId, timestamp } = line;
  Object.assign(fields, { uuid, session_id: sessionId, timestamp, agent_id: parentToolUseId && line.agentId });
  const frame: Record<string, unknown> = message ? { type, message, parent_tool_use_id: parentToolUseId } : { type };
  for (const name in fields) if (fields[name] != null) frame[name] = fields[name];
  return frame as unknown as Frame;
}
