import { dirname, join } from 'node:path';
import { roundUsd } from '../budget/usd.js';
import type { Booked } from '../connection/cost-meter.js';
import type { ClaudeErrorData } from '../errors/claude-error.js';
import type { Frame } from '../events/claude-event.js';
import type { PermissionDecision, PermissionMode } from '../events/permissions.js';
import { isTranscriptPath } from '../options/checks.js';
import { hasTranscript } from '../options/compile.js';
import type { Options } from '../options/options.js';
import { addRules, settingsOf } from '../options/settings.js';

/** A rule that was added for the session, which the CLI keeps only as long as its process. */
export interface SessionRule {
  readonly behavior: 'allow' | 'deny' | 'ask';
  readonly rule: string;
}

/** Where a conversation stands, so that the next process can take it up as the last one left it. */
export interface ResumeState {
  readonly sessionId?: string | undefined;
  /** Whether the CLI is known to have a transcript under this id. Until then it is created, and resumed if in use. */
  readonly isStored: boolean;
  /** Whether "already in use" would mean this very conversation. For a query's `sessionId` it is the caller's mistake. */
  readonly mayExist: boolean;
  /** What the CLI has said of the id since a process was last ready. */
  readonly idIs?: 'inUse' | 'unusable' | 'setAside' | undefined;
  /** Whether the model has seen a turn that a later one builds on. */
  readonly hasHistory: boolean;
  /** Set by `/clear`, after which the conversation that the options name is left behind. */
  readonly isCleared?: boolean;
  /** The last message to keep, until the transcript has a turn that builds on it. */
  readonly cutAt?: string | undefined;
  /** Where the main agent's shell is, and where it started in that process. A new process forgets a `cd`. */
  readonly shell?: { readonly cwd: string; readonly start?: string | undefined; readonly process: number } | undefined;
  /** Why a new process would not know the turns so far. */
  readonly loss?: ClaudeErrorData | undefined;
  /** Between processes this is known only of a host that died. */
  readonly booked?: Booked | undefined;
  /** The options that controls and the CLI have changed. */
  readonly changes: Options;
  /** The mode that an approved plan goes back to. */
  readonly modeBeforePlan?: PermissionMode | undefined;
  readonly sessionRules: readonly SessionRule[];
  readonly directories: readonly string[];
}

export const initialResumeState = ({ id, sessionId, resumeSessionAt }: Options): ResumeState => ({
  sessionId: id ?? sessionId,
  cutAt: resumeSessionAt,
  isStored: false,
  mayExist: id !== undefined,
  hasHistory: false,
  changes: {},
  sessionRules: [],
  directories: [],
});

export function withChanges(state: ResumeState, changes: Options): ResumeState {
  const [before, after] = [state.changes.permissionMode, changes.permissionMode];
  const entersPlan = after === 'plan' && before !== 'plan';
  return { ...state, changes: { ...state.changes, ...changes }, ...(entersPlan && { modeBeforePlan: before }) };
}

export function afterFrame(state: ResumeState, frame: Frame): ResumeState {
  if (frame.type === 'conversation_reset') {
    const booked = state.booked && { ...state.booked, totalUsd: 0 };
    return { ...state, isCleared: true, isStored: false, hasHistory: false, booked, cutAt: undefined };
  }
  if (frame.type === 'assistant' && state.cutAt) return { ...state, cutAt: undefined };
  if (frame.type === 'result') return { ...state, sessionId: frame.session_id || state.sessionId };
  if (frame.type !== 'system') return state;
  if (frame.subtype === 'init') return { ...state, sessionId: frame.session_id ?? state.sessionId };
  if (frame.subtype !== 'status' || !frame.permissionMode) return state;
  return withChanges(state, { permissionMode: frame.permissionMode as PermissionMode });
}

export function afterDecision(state: ResumeState, decision: PermissionDecision): ResumeState {
  const all = decision.behavior === 'allow' ? (decision.updatedPermissions ?? []) : [];
  let { sessionRules, directories } = state;
  for (const update of all.filter(({ destination }) => destination === 'session')) {
    if ('directories' in update) {
      const others = directories.filter((each) => !update.directories.includes(each));
      directories = update.type === 'addDirectories' ? [...others, ...update.directories] : others;
    } else if ('rules' in update) {
      const { behavior, type } = update;
      const named = update.rules.map(({ toolName, ruleContent }) =>
        ruleContent ? `${toolName}(${ruleContent.replace(/[\\()]/g, '\\$&')})` : toolName,
      );
      const others = sessionRules.filter(
        (each) => each.behavior !== behavior || (type !== 'replaceRules' && !named.includes(each.rule)),
      );
      sessionRules = type === 'removeRules' ? others : [...others, ...named.map((rule) => ({ behavior, rule }))];
    }
  }
  return { ...state, sessionRules, directories };
}

/** The options as they stand now. */
function currentOptions(given: Options, { changes, sessionRules, directories }: ResumeState): Options {
  const options = { ...given, ...changes };
  if (directories.length > 0) options.additionalDirectories = [...(given.additionalDirectories ?? []), ...directories];
  if (sessionRules.length === 0) return options;
  // A rule quotes the model's command, which can hold a secret, so it travels on stdin.
  const settings = settingsOf(options.settings);
  for (const { behavior, rule } of sessionRules) addRules(settings, behavior, [rule]);
  return { ...options, settings };
}

const NOT_TAKEN_UP: Options = {
  resume: undefined,
  continue: undefined,
  fromPr: undefined,
  forkSession: undefined,
  sessionId: undefined,
};

/** The options for the next process. `spentUsd` is what earlier ones have spent on the turn that it goes on with. */
export function launchOptions(given: Options, state: ResumeState, spentUsd = 0): Options {
  const options = {
    ...currentOptions(given, state),
    ...(state.isCleared && NOT_TAKEN_UP),
    resumeSessionAt: state.cutAt,
  };
  // The CLI counts it for each process, and takes no 0.
  if (options.maxBudgetUsd) options.maxBudgetUsd = Math.max(roundUsd(options.maxBudgetUsd - spentUsd), 0.000001);
  if (given.resumeSessionAt !== state.cutAt) options.resumeDropsTurn = undefined;
  // The connection enters plan mode from there, so that an approved plan goes back to it.
  if (options.permissionMode === 'plan')
    options.permissionMode = state.modeBeforePlan ?? given.permissionMode ?? 'plan';
  const { sessionId, isStored } = state;
  if (sessionId === undefined) return options;
  const goesOn = !options.forkSession && (options.resume ?? options.fromPr ?? options.continue);
  if (options.resume && goesOn && !isStored) return options;
  if (!hasTranscript(options) || (!isStored && !goesOn)) return { ...options, sessionId };
  // The CLI looks for an id only among its own projects.
  const beside = options.resume && isTranscriptPath(options.resume) && dirname(options.resume);
  const resume = beside ? join(beside, `${sessionId}.jsonl`) : sessionId;
  return { ...options, ...NOT_TAKEN_UP, title: undefined, worktree: undefined, resume };
}
