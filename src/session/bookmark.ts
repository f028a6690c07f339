import { dirname, join } from 'node:path';
import type { Frame } from '../events/claude-event.js';
import type { PermissionDecision, PermissionMode } from '../events/permissions.js';
import { hasTranscript } from '../options/compile.js';
import type { Options } from '../options/options.js';
import { addRules, settingsOf } from '../options/settings.js';

const NOT_TAKEN_UP: Options = {
  resume: undefined,
  continue: undefined,
  fromPr: undefined,
  forkSession: undefined,
  resumeSessionAt: undefined,
  sessionId: undefined,
};

export const isTranscriptPath = (resume: string): boolean => resume.endsWith('.jsonl');

/** Where a conversation stands, so that the next process can take it up as the last one left it. */
export class Bookmark {
  sessionId: string | undefined;
  transcriptPath: string | undefined;
  /** Whether the CLI is known to have a transcript under this id. Until then it is created, and resumed if in use. */
  isStored = false;
  /** Whether the model has seen a turn that a later one builds on. */
  hasHistory = false;

  constructor(public options: Options) {
    this.sessionId = options.sessionId;
  }

  /** Whether a new process would know nothing of the turns so far. */
  get isHeldOnlyInMemory(): boolean {
    return this.hasHistory && !hasTranscript(this.options);
  }

  /** Whether "already in use" means this very conversation. For a query's `sessionId` it is the caller's mistake. */
  get mayExist(): boolean {
    return !this.isStored && (this.options.id !== undefined || this.transcriptPath !== undefined);
  }

  /** The options for the next process. */
  get launchOptions(): Options {
    const { options, sessionId } = this;
    if (sessionId === undefined) return options;
    const goesOn = !options.forkSession && (options.resume ?? options.fromPr ?? options.continue);
    if (!hasTranscript(options) || (options.resume && goesOn && !this.isStored)) return options;
    if (!this.isStored && !goesOn) return { ...options, sessionId };
    // The CLI looks for an id only among its own projects.
    const beside = options.resume && isTranscriptPath(options.resume) && dirname(options.resume);
    return {
      ...options,
      ...NOT_TAKEN_UP,
      title: undefined,
      resume: beside ? join(beside, `${sessionId}.jsonl`) : sessionId,
    };
  }

  change(changes: Options): void {
    this.options = { ...this.options, ...changes };
  }

  observe(frame: Frame): void {
    if (frame.type === 'conversation_reset') {
      this.change(NOT_TAKEN_UP);
      this.isStored = this.hasHistory = false;
    } else if (frame.type === 'result') {
      this.sessionId = frame.session_id || this.sessionId;
    } else if (frame.type === 'system' && frame.subtype === 'init') {
      this.sessionId = frame.session_id ?? this.sessionId;
      // The next process must not make another worktree.
      if (this.options.worktree) this.change({ worktree: undefined, tmux: undefined, cwd: frame.cwd });
    } else if (frame.type === 'system' && frame.subtype === 'status' && frame.permissionMode) {
      this.change({ permissionMode: frame.permissionMode as PermissionMode });
    }
  }

  /** The CLI keeps what is allowed "for this session" only as long as its process. */
  onDecision(decision: PermissionDecision): void {
    const updates = decision.behavior === 'allow' ? (decision.updatedPermissions ?? []) : [];
    for (const update of updates.filter(({ destination }) => destination === 'session')) {
      if (update.type === 'addDirectories') {
        this.change({ additionalDirectories: [...(this.options.additionalDirectories ?? []), ...update.directories] });
      } else if (update.type === 'addRules') {
        const rules = update.rules.map(({ toolName, ruleContent }) =>
          ruleContent ? `${toolName}(${ruleContent.replace(/[\\()]/g, '\\$&')})` : toolName,
        );
        // A rule quotes the model's command, which can hold a secret, so it travels on stdin.
        const settings = settingsOf(this.options.settings);
        addRules(settings, update.behavior, rules);
        this.change({ settings });
      }
    }
  }
}
