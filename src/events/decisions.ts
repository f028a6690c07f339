import type {
  PermissionDecision,
  PermissionRequest,
  PermissionUpdate,
  PlanRequest,
  QuestionRequest,
} from './permissions.js';

/** Lets the call run, with other arguments or new rules if they are given. */
export const allow = (
  changes: { updatedInput?: Record<string, unknown>; updatedPermissions?: PermissionUpdate[] } = {},
): PermissionDecision => ({ behavior: 'allow', ...changes });

/** Refuses the call. The model reads `message` and goes on, unless `interrupt` ends the turn. */
export const deny = (
  message = 'The user denied this tool call.',
  options: { interrupt?: boolean } = {},
): PermissionDecision => ({ behavior: 'deny', message, ...options });

/**
 * Lets the call run, and stops asking about the like of it for the rest of this session.
 * It writes no settings file and leaves the permission mode alone. Where the CLI says that a request must be put to a
 * person each time, it allows this call alone.
 */
export function allowForSession(request: PermissionRequest): PermissionDecision {
  if (request.suppressAlwaysAllowRule || request.requiresUserInteraction) return allow();
  const suggested = (request.suggestions ?? []).flatMap((update) =>
    update.type === 'addRules' && update.behavior === 'allow' ? update.rules : [],
  );
  const rules = suggested.length > 0 ? suggested : ruleForFile(request);
  return rules.length > 0
    ? allow({ updatedPermissions: [{ type: 'addRules', rules, behavior: 'allow', destination: 'session' }] })
    : allow();
}

/** For an edit the CLI suggests a mode that allows every edit. A rule for the one file is what was asked about. */
function ruleForFile({ toolName, input: { file_path: path } }: PermissionRequest) {
  const isPlainPath = typeof path === 'string' && /^\/[^*?[\]\\]+$/.test(path);
  return isPlainPath && ['Write', 'Edit'].includes(toolName) ? [{ toolName: 'Edit', ruleContent: `/${path}` }] : [];
}

/** Whether the model is asking the user something. Reply with {@link answer}. */
export const isQuestion = (request: PermissionRequest): request is QuestionRequest =>
  request.toolName === 'AskUserQuestion' && Array.isArray(request.input.questions);

/** Answers clarifying questions: each question's text to a label, several labels, or free text. */
export function answer(
  request: QuestionRequest,
  answers: Readonly<Record<string, string | readonly string[]>>,
): PermissionDecision {
  const joined = Object.entries(answers).map(([question, reply]) => [question, [reply].flat().join(', ')] as const);
  return allow({ updatedInput: { ...request.input, answers: Object.fromEntries(joined) } });
}

/** Whether the model wants its plan approved. {@link allow} leaves plan mode; {@link deny} sends feedback. */
export const isPlan = (request: PermissionRequest): request is PlanRequest => request.toolName === 'ExitPlanMode';
