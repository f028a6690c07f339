import type { Booked } from '../connection/cost-meter.js';
import { isStricterMode } from '../options/grants.js';
import type { Options } from '../options/options.js';
import type { SessionRule } from './resume-state.js';
import { turnOf, type Approval, type QueuedPrompt, type State, type Submitted, type Task, type Turn } from './state.js';

/** How far a turn has come. */
type Progress = Pick<Turn, keyof typeof NO_PROGRESS>;

export const NO_PROGRESS = {
  isSubmitted: false,
  isForked: false,
  costUsd: 0,
  steps: 0,
  toolsRun: 0,
  joined: [],
  calls: [],
  unstarted: [],
} as const;

export function progressOf(turn: Progress): Progress {
  const { isSubmitted, isForked, costUsd, steps, toolsRun, joined, calls, unstarted } = turn;
  return { isSubmitted, isForked, costUsd, steps, toolsRun, joined, calls, unstarted };
}

/** The prompts that a stored conversation has taken, and that have not had their whole turn. */
export const promptsIn = (saved: Saved | undefined): Submitted[] =>
  saved ? [saved.prompt ?? [], saved.joined, saved.queue].flat() : [];

/** What another process needs to take a conversation up. It is flat, so that a step changes little of it. */
export interface Saved extends Progress {
  /** `live` means that a process was at work on the turn, so the transcript may lack its last steps. */
  readonly turn: 'none' | 'live' | 'paused';
  readonly prompt: Submitted | null;
  readonly booked: Booked | null;
  readonly cutAt?: string | null;
  readonly shellCwd?: string | null;
  readonly tasks: readonly Task[];
  readonly queue: readonly QueuedPrompt[];
  readonly approvals: readonly Approval[];
  readonly notes: readonly string[];
  readonly model: string | null;
  readonly effort: Options['effort'] | null;
  readonly permissionMode: Options['permissionMode'] | null;
  readonly modeBeforePlan: Options['permissionMode'] | null;
  readonly sessionRules: readonly SessionRule[];
  readonly directories: readonly string[];
}

const NONE: readonly never[] = [];

/** Whether there is work to go on with, and not only notes for the model. */
export const hasWork = ({ turn, queue }: Saved): boolean => turn !== 'none' || queue.length > 0;

/** A switch in mid-run gives way where the resume names another value than the run began with, unless that is looser. */
export function withoutOverruled(saved: Saved, began: Options, named: Options): Saved {
  const isRenamed = (key: keyof Options): boolean => named[key] !== undefined && named[key] !== began[key];
  const isLooser = (mode: Saved['permissionMode']): boolean =>
    isRenamed('permissionMode') && !!mode && isStricterMode(named.permissionMode, mode);
  return {
    ...saved,
    ...(isRenamed('model') && { model: null }),
    ...(isRenamed('effort') && { effort: null }),
    ...(isLooser(saved.permissionMode) && { permissionMode: null }),
    ...(isLooser(saved.modeBeforePlan) && { modeBeforePlan: null }),
  };
}

/** What to keep of a state, if anything. */
export function savedOf(state: State): Saved | undefined {
  const { phase, process, queue, approvals, notes, resume } = state;
  // A turn that a caller has stopped must not come back after a crash.
  const turn = turnOf(state)?.isStopped ? undefined : turnOf(state);
  if (!turn && queue.length === 0 && notes.length === 0) return undefined;
  const isPaused = (phase.name === 'suspended' || phase.name === 'waiting') && !turn?.isLost;
  return {
    turn: turn ? (isPaused ? 'paused' : 'live') : 'none',
    prompt: turn?.prompt ?? null,
    ...progressOf(turn ?? NO_PROGRESS),
    booked: resume.booked ?? null,
    cutAt: resume.cutAt ?? null,
    shellCwd: resume.shell && resume.shell.cwd !== resume.shell.start ? resume.shell.cwd : null,
    tasks: process?.tasks ?? NONE,
    queue,
    // An answer is used up before it is sent, so that its call runs at most once.
    approvals: approvals.filter(({ live, answer }) => !(live && answer)),
    notes,
    model: resume.changes.model ?? null,
    effort: resume.changes.effort ?? null,
    permissionMode: resume.changes.permissionMode ?? null,
    modeBeforePlan: resume.modeBeforePlan ?? null,
    sessionRules: resume.sessionRules,
    directories: resume.directories,
  };
}
