import type { ClaudeEvent } from '../events/claude-event.js';
import { definedOnly } from '../events/defined-only.js';
import type { AssistantEvent } from '../events/schemas/messages.js';
import type { InitEvent, SystemEvent } from '../events/schemas/system.js';
import { usageOf } from '../operators/readers/usage.js';
import { isMainReply } from '../reply/frames.js';
import type { ConversationInfo } from './conversation.js';

/** The fields to set. One that is `undefined` stays as it is. */
export type InfoChanges = { readonly [Key in keyof ConversationInfo]?: ConversationInfo[Key] | undefined };

/** The info with the changes made. Whatever comes out equal keeps its identity. */
export function withInfo(info: ConversationInfo, changes: InfoChanges): ConversationInfo {
  const news = Object.entries(changes).filter(
    ([key, value]) => value !== undefined && JSON.stringify(value) !== JSON.stringify(info[key as keyof InfoChanges]),
  );
  if (news.length === 0) return info;
  const changed: ConversationInfo = { ...info, ...Object.fromEntries(news) };
  // The size of another model's window is not known until its first turn has ended.
  const isResized = info.model !== undefined && changed.model !== info.model;
  return isResized && changed.context ? { ...changed, context: { usedTokens: changed.context.usedTokens } } : changed;
}

export const withUsedTokens = (info: ConversationInfo, usedTokens: number): ConversationInfo =>
  withInfo(info, { context: { ...info.context, usedTokens } });

/** `init` has only the names of the commands, so what is known of each is kept. */
function fromInit({ commands = [] }: ConversationInfo, init: InitEvent): InfoChanges {
  const known = new Map(commands.map((command) => [command.name, command]));
  return {
    model: init.model,
    permissionMode: init.permissionMode,
    commands: init.slash_commands?.map((name) => known.get(name) ?? { name }),
    mcpServers: init.mcp_servers.map(({ name, status }) => ({ name, status })),
  };
}

function afterSystem(info: ConversationInfo, frame: SystemEvent): ConversationInfo {
  switch (frame.subtype) {
    case 'init':
      return withInfo(info, fromInit(info, frame));
    case 'status':
      return withInfo(info, { permissionMode: frame.permissionMode });
    case 'model_fallback':
      return withInfo(info, { model: frame.fallback_model });
    case 'session_title_changed':
      return withInfo(info, { title: frame.title ?? undefined });
    case 'compact_boundary':
      return withUsedTokens(info, frame.compact_metadata.post_tokens ?? 0);
    case 'commands_changed':
      return withInfo(info, {
        commands: frame.commands.map(({ name, description, argumentHint }) => ({
          name,
          ...definedOnly({ description, argumentHint }),
        })),
      });
    default:
      return info;
  }
}

/** The context holds all that the request sent. */
function afterReply(info: ConversationInfo, { message: { model, usage } }: AssistantEvent): ConversationInfo {
  if (model === '<synthetic>') return info;
  // The API's name for a model can differ from the CLI's, which is the key of `modelUsage`. So a reply names it only
  // where no `init` has, as in a transcript.
  const hasHadInit = info.mcpServers !== undefined;
  const named = hasHadInit ? info : withInfo(info, { model });
  const { inputTokens, cacheReadInputTokens, cacheCreationInputTokens } = usageOf(usage);
  return usage ? withUsedTokens(named, inputTokens + cacheReadInputTokens + cacheCreationInputTokens) : named;
}

/** The CLI can leave out `utilization`, and give it only for each window of the limit. */
interface LimitWindows {
  readonly unifiedWindows?: Readonly<Record<string, { readonly utilization?: number } | undefined>>;
}

export function infoAfter(info: ConversationInfo, event: ClaudeEvent): ConversationInfo {
  switch (event.type) {
    case 'system':
      return afterSystem(info, event);
    case 'assistant':
      return isMainReply(event) ? afterReply(info, event) : info;
    case 'conversation_reset':
      return withUsedTokens(info, 0);
    case 'result': {
      const maxTokens = event.modelUsage?.[info.model ?? '']?.contextWindow;
      return maxTokens ? withInfo(info, { context: { usedTokens: 0, ...info.context, maxTokens } }) : info;
    }
    case 'rate_limit_event': {
      const { status, rateLimitType: type, resetsAt: seconds } = event.rate_limit_info;
      const { unifiedWindows } = event.rate_limit_info as LimitWindows;
      const utilization = event.rate_limit_info.utilization ?? unifiedWindows?.[type ?? '']?.utilization;
      const resetsAt = seconds && seconds * 1000;
      return withInfo(info, { rateLimit: { status, ...definedOnly({ type, resetsAt, utilization }) } });
    }
    default:
      return info;
  }
}
