/**
 * The operators, the event types, errors and budgets. Nothing here needs Node.
 *
 * @module
 */
export type { BufferOptions } from './buffer-limit.js';
export { cumulativeCost } from './cumulative-cost.js';
export { enforceBudget } from './enforce-budget.js';
export { handlePermissions } from './handle-permissions.js';
export { iterate } from './iterate.js';
export { ofType } from './of-type.js';
export type { OutputOf } from './output-of.js';
export { result } from './result.js';
export { retryWithBackoff, type RetryWithBackoffOptions } from './retry-with-backoff.js';
export { shareRun } from './share-run.js';
export { takeWhileUnderBudget } from './take-while-under-budget.js';
export { textDeltas } from './text-deltas.js';
export { textSoFar } from './text-so-far.js';
export { thinkingDeltas } from './thinking-deltas.js';
export { toConversation } from './to-conversation.js';
export { toolCalls } from './tool-calls.js';
export { turnResults } from './turn-results.js';

export type * from '../conversation/conversation.js';

export type { Budget, BudgetClaim, BudgetOptions } from '../budget/budget.js';
export { createBudget } from '../budget/create-budget.js';

export type { BackoffOptions } from '../errors/backoff.js';
export { ClaudeError, type ClaudeErrorData, type ErrorCode, type ErrorDetails } from '../errors/claude-error.js';

export type { Awaitable } from '../events/awaitable.js';
export type * from '../events/claude-event.js';
export { allow, allowForSession, answer, deny, isPlan, isQuestion } from '../events/decisions.js';
export type * from '../events/elicitation.js';
export { isTool, type NamedTool, type ToolUse, type WithInput } from '../events/is-tool.js';
export type * from '../events/permissions.js';
export { slash, type Prompt, type PromptTurn, type SlashCommand } from '../events/prompt.js';
export type * from '../events/result.js';
export type { RunEvent } from '../events/run-event.js';
export type {
  BlockCitation,
  ContentBlock,
  DocumentBlock,
  ImageBlock,
  TextBlock,
  ThinkingBlock,
  ToolResultBlock,
  ToolUseBlock,
} from '../events/schemas/content.js';
export type { AssistantEvent, StreamEvent, UserEvent } from '../events/schemas/messages.js';
export type { NoticeEvent } from '../events/schemas/notices.js';
export type { Open } from '../events/schemas/open.js';
export type {
  ModelUsage,
  PermissionDenial,
  ResultEvent,
  ResultWorktree,
  StoppedTask,
} from '../events/schemas/result.js';
export type { InitEvent, SystemEvent } from '../events/schemas/system.js';
export type { ToolInputs } from '../events/tool-inputs.js';
