import type { Frame, PromptEvent } from '../events/claude-event.js';
import { definedOnly } from '../events/defined-only.js';
import type { AssistantEvent, UserEvent } from '../events/schemas/messages.js';
import { textOf } from '../events/text-of.js';

type Content = UserEvent['message']['content'];

/** The fields of a transcript line that are read here. The format is the CLI's own, so any of them can be absent. */
export interface TranscriptLine {
  type?: string;
  subtype?: string;
  uuid?: string;
  parentUuid?: string | null;
  sessionId?: string;
  timestamp?: string;
  cwd?: string;
  gitBranch?: string;
  message?: Partial<Omit<AssistantEvent['message'], 'content'>> & { content?: Content };
  toolUseResult?: unknown;
  toolDenialKind?: string;
  isMeta?: boolean;
  isCompactSummary?: boolean;
  origin?: { kind?: string };
  promptSource?: string;
  attachment?: TranscriptLine & { commandMode?: string; prompt?: Content; source_uuid?: string };
  error?: string;
  isApiErrorMessage?: boolean;
  apiErrorStatus?: number;
  isAbortedMidStream?: boolean;
  compactMetadata?: { trigger?: string; preTokens?: number; postTokens?: number };
  totalCostUSD?: number;
  customTitle?: string;
  aiTitle?: string;
}

/** How the text begins that the CLI itself writes in the user's role. */
const CLI_TEXT = /^(<(local-command-\w+|bash-std\w+|task-notification|system-reminder)>|\[Request interrupted by user)/;

export function asLine(value: unknown): TranscriptLine {
  if (typeof (value as TranscriptLine | null)?.type !== 'string') throw new Error('No line type');
  return value as TranscriptLine;
}

/** For a search, which reports nothing: a bad or half-written line has no fields. */
export function peekLine(text: string): TranscriptLine {
  try {
    return asLine(JSON.parse(text.trim()));
  } catch {
    return {};
  }
}

/** Lines that log API requests hold copies of messages too, from which no session resumes. */
export const blocksOf = ({
  type,
  message,
}: TranscriptLine): readonly { type: string; id?: string; tool_use_id?: string }[] =>
  (type === 'user' || type === 'assistant') && Array.isArray(message?.content) ? message.content.filter(Boolean) : [];

export const holdsToolResult = (line: TranscriptLine): boolean =>
  blocksOf(line).some((block) => block.type === 'tool_result');

/** The CLI makes up a reply of its own to close a turn that a crash left open. */
export const isFiller = (line: TranscriptLine): boolean =>
  line.message?.model === '<synthetic>' && !line.isApiErrorMessage && !line.error;

const isFromUser = ({ isMeta, isCompactSummary, origin, promptSource }: TranscriptLine): boolean =>
  !isMeta && !isCompactSummary && (origin?.kind ?? 'human') === 'human' && promptSource !== 'system';

/** A slash command is stored as markup, and was typed as `/name args`. */
function typedCommand(text: string): string | undefined {
  if (!text.startsWith('<command-')) return undefined;
  const part = (tag: string): string | undefined => text.split(`<${tag}>`)[1]?.split(`</${tag}>`)[0];
  return part('command-name')
    ?.concat(' ', part('command-args') ?? '')
    .trim();
}

/** What the user sent, if this line records that. */
export function promptOf(line: TranscriptLine): PromptEvent | undefined {
  const { attachment, uuid: id = '' } = line;
  const prompt = (content: Content): PromptEvent => ({
    type: 'prompt',
    id,
    content: content as PromptEvent['content'],
  });
  // A prompt sent in the middle of a turn is stored as an attachment.
  if (attachment?.commandMode === 'prompt' && attachment.prompt && isFromUser(attachment))
    return prompt(attachment.prompt);
  if (line.type !== 'user' || !isFromUser(line) || holdsToolResult(line)) return undefined;
  const content = line.message?.content;
  if (typeof content !== 'string' && !Array.isArray(content)) throw new Error('A user line with no content');
  // A line that names its source was really sent, whatever its text looks like.
  if (line.promptSource) return prompt(content);
  const text = textOf(content);
  return CLI_TEXT.test(text) ? undefined : prompt(typedCommand(text) ?? content);
}

/** The line under the names that stdout uses, if stdout has such a frame. It is yet to be checked. */
export function frameOf(line: TranscriptLine): Frame | undefined {
  const frame = (fields: object): Frame =>
    ({
      type: line.type,
      ...(line.message && { message: line.message, parent_tool_use_id: null }),
      ...definedOnly({ ...fields, uuid: line.uuid, session_id: line.sessionId, timestamp: line.timestamp }),
    }) as Frame;

  if (line.type === 'assistant' && !isFiller(line)) {
    return frame({
      error: line.error ?? (line.isApiErrorMessage ? 'unknown' : undefined),
      is_api_error_message: line.isApiErrorMessage,
      api_error_status: line.apiErrorStatus,
      aborted: line.isAbortedMidStream,
    });
  }
  if (line.type === 'user' && holdsToolResult(line)) {
    const { toolUseResult, toolDenialKind: non_execution_kind } = line;
    const notes = blocksOf(line).flatMap(({ tool_use_id: id }) => (id ? { id, non_execution_kind } : []));
    return frame({ tool_use_result: toolUseResult, tool_result_meta: non_execution_kind && notes });
  }
  if (line.type === 'system' && line.subtype === 'compact_boundary') {
    const { trigger, preTokens: pre_tokens, postTokens: post_tokens } = line.compactMetadata ?? {};
    return frame({ subtype: line.subtype, compact_metadata: definedOnly({ trigger, pre_tokens, post_tokens }) });
  }
  return undefined;
}
