import { roundUsd } from '../budget/usd.js';
import { definedOnly } from '../events/defined-only.js';
import type { Usage } from '../events/result.js';
import { textOf } from '../events/text-of.js';
import { ReplyTokens } from '../operators/readers/usage.js';
import type { FileInfo } from './reader.js';
import { addedUsd } from './transcript-events.js';
import { isCommand, promptOf, type TranscriptLine } from './transcript-line.js';

/** What a list shows of a session, wherever it is kept. */
export interface SessionInfo {
  /** What `resume` takes. */
  readonly id: string;
  /** The slug of its project. */
  readonly project: string;
  /** When it last changed, in ISO 8601. */
  readonly modifiedAt: string;
  /** The name that the user gave it, else the one that the CLI did. */
  readonly title?: string;
  /** The first 160 characters of the first prompt, without the notes that an editor adds. `/clear` and `/compact` are none. */
  readonly firstPrompt?: string;
  /** The folder that it started in. */
  readonly cwd?: string;
  /** The branch that it was last on. */
  readonly gitBranch?: string;
  /** The time of the first line that has one, in ISO 8601. */
  readonly startedAt?: string;
  /** The time of the last. */
  readonly endedAt?: string;
  /** What it has cost, as of the last time that its process exited. A list can lack it while a later one runs. */
  readonly costUsd?: number;
}

/** A session on disk. Give its `path` to `readTranscript` for the conversation itself. */
export interface SessionSummary extends SessionInfo, FileInfo {}

/** What takes a whole transcript to count. */
export interface SessionTotals {
  /** Its prompts and model replies, rewound ones too. */
  readonly messageCount: number;
  /** The tokens of its own replies, without those of subagents and of compaction. */
  readonly usage: Usage;
}

/** What an editor or the CLI puts before the user's words. */
const LEADING_NOTE = /^\s*<(ide_\w+|system-reminder|session-start-hook)>.*?<\/\1>/s;

function wordsOf(text: string): string | undefined {
  while (LEADING_NOTE.test(text)) text = text.replace(LEADING_NOTE, '');
  return /^.{1,160}/su.exec(text.trimStart())?.[0];
}

/** A transcript begins with the `/clear` that began it, and a fork's with the last `/compact` of its source. */
const isCarriedOver = (line: TranscriptLine): boolean => isCommand(line, 'clear') || isCommand(line, 'compact');

function promptTextOf(line: TranscriptLine): string | undefined {
  const prompt = line.message?.content !== undefined || line.attachment ? promptOf(line) : undefined;
  return prompt && textOf(prompt.content);
}

/** Sums up a transcript from its lines, given in order. All but `totals` need only the lines at its two ends. */
export class Summarizer {
  firstPrompt: string | undefined;
  /** Where it started. */
  cwd: string | undefined;
  /** Where it has moved to, and where it was opened if it started in a worktree of its own. */
  relocatedCwd: string | undefined;
  originalCwd: string | undefined;
  #title: string | undefined;
  #aiTitle: string | undefined;
  #gitBranch: string | undefined;
  #startedAt: string | undefined;
  #endedAt: string | undefined;
  #costUsd: number | undefined;
  #totalUsd = 0;
  #hasSubagentLines = false;
  readonly #promptIds = new Set<unknown>();
  readonly #replies = new ReplyTokens();

  add(line: TranscriptLine): void {
    this.#title = line.customTitle ?? this.#title;
    this.#aiTitle = line.aiTitle ?? this.#aiTitle;
    this.cwd ??= line.cwd;
    this.relocatedCwd = line.relocatedCwd ?? this.relocatedCwd;
    this.originalCwd ??= line.worktreeSession?.originalCwd;
    this.#gitBranch = line.gitBranch || this.#gitBranch;
    this.#startedAt ??= line.timestamp;
    this.#endedAt = line.timestamp ?? this.#endedAt;
    if (line.isSidechain) {
      this.#hasSubagentLines = true;
      return;
    }
    const prompt = promptTextOf(line);
    if (prompt !== undefined) {
      this.#promptIds.add(line.uuid ?? line);
      if (this.firstPrompt === undefined && !isCarriedOver(line)) this.firstPrompt = wordsOf(prompt);
    } else if (line.type === 'assistant' && line.message && line.message.model !== '<synthetic>') {
      this.#replies.add(line.message);
    } else if (typeof line.totalCostUSD === 'number') {
      this.#costUsd = roundUsd((this.#costUsd ?? 0) + addedUsd(this.#totalUsd, line.totalCostUSD));
      this.#totalUsd = line.totalCostUSD;
    }
  }

  get isEmpty(): boolean {
    return this.#promptIds.size + this.#replies.count === 0;
  }

  /** Older releases gave some subagents a file that is named like a session's. */
  get isSubagent(): boolean {
    return this.#hasSubagentLines && this.isEmpty;
  }

  get info(): Omit<SessionInfo, 'id' | 'project' | 'modifiedAt'> {
    return definedOnly({
      title: this.#title || this.#aiTitle,
      firstPrompt: this.firstPrompt,
      cwd: this.cwd,
      gitBranch: this.#gitBranch,
      startedAt: this.#startedAt,
      endedAt: this.#endedAt,
      costUsd: this.#costUsd,
    });
  }

  get totals(): SessionTotals {
    return { messageCount: this.#promptIds.size + this.#replies.count, usage: this.#replies.total };
  }
}
