import { basename, dirname } from 'node:path';
import { roundUsd } from '../budget/usd.js';
import { definedOnly } from '../events/defined-only.js';
import type { Usage } from '../events/result.js';
import { textOf } from '../events/text-of.js';
import { ReplyTokens } from '../operators/readers/usage.js';
import { readLine } from './raw-line.js';
import { fileSource } from './transcript-source.js';
import type { FileInfo, SkipOptions } from './reader.js';
import { promptOf } from './transcript-line.js';
import { addedUsd } from './transcript-events.js';

/** What a transcript comes to. Give its `path` to `readTranscript` for the conversation itself. */
export interface SessionSummary extends FileInfo {
  /** What `resume` takes. */
  readonly id: string;
  /** The slug of its project. */
  readonly project: string;
  /** The name that the user gave it, else the one that the CLI did. */
  readonly title?: string;
  /** The first 160 characters of the first prompt. */
  readonly firstPrompt?: string;
  /** The folder that it started in. */
  readonly cwd?: string;
  /** The branch that it was last on. */
  readonly gitBranch?: string;
  /** The time of the first line that has one, in ISO 8601. */
  readonly startedAt?: string;
  /** The time of the last. */
  readonly endedAt?: string;
  /** Its prompts and model replies, rewound ones too. */
  readonly messageCount: number;
  /** What it has cost, as of the last time that its process exited. Unset before that. */
  readonly costUsd?: number;
  /** The tokens of its own replies. Those of subagents and of compaction are not in its transcript. */
  readonly usage: Usage;
}

export async function summarize(file: FileInfo, options: SkipOptions): Promise<SessionSummary> {
  const replies = new ReplyTokens();
  let title, aiTitle, firstPrompt, cwd, gitBranch, startedAt, endedAt, costUsd: number | undefined;
  let promptCount = 0;
  let totalUsd = 0;

  let number = 0;
  for await (const batch of (await fileSource(file.path)).forwards())
    for (const raw of batch) {
      number += 1;
      const line = readLine(raw, (reason) => options.onSkip?.({ path: file.path, line: number, reason }));
      const prompt = line.type === 'user' && !line.message?.content ? undefined : promptOf(line);
      title = line.customTitle ?? title;
      aiTitle = line.aiTitle ?? aiTitle;
      cwd ??= line.cwd;
      gitBranch = line.gitBranch ?? gitBranch;
      startedAt ??= line.timestamp;
      endedAt = line.timestamp ?? endedAt;
      if (prompt) {
        promptCount += 1;
        firstPrompt ??= /^.{0,160}/su.exec(textOf(prompt.content))?.[0];
      } else if (line.type === 'assistant' && line.message && line.message.model !== '<synthetic>') {
        replies.add(line.message);
      } else if (typeof line.totalCostUSD === 'number') {
        costUsd = roundUsd((costUsd ?? 0) + addedUsd(totalUsd, line.totalCostUSD));
        totalUsd = line.totalCostUSD;
      }
    }

  const known = definedOnly({ title: title || aiTitle, firstPrompt, cwd, gitBranch, startedAt, endedAt, costUsd });
  return {
    id: basename(file.path, '.jsonl'),
    project: basename(dirname(file.path)),
    ...file,
    ...known,
    messageCount: promptCount + replies.count,
    usage: replies.total,
  };
}
