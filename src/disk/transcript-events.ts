import { basename } from 'node:path';
import { roundUsd } from '../budget/usd.js';
import { messageOf } from '../errors/claude-error.js';
import type { ClaudeEvent, PromptEvent } from '../events/claude-event.js';
import { asNoteId } from '../events/note-mark.js';
import { textOf } from '../events/text-of.js';
import { ReplyTokens } from '../operators/readers/usage.js';
import { outline } from './abandoned-lines.js';
import { ChangedInputs } from './changed-inputs.js';
import { InlineSubagents } from './inline-subagents.js';
import { isSilent, readLine } from './raw-line.js';
import type { SkipOptions } from './reader.js';
import { SubagentTasks } from './subagent-tasks.js';
import { blocksOf, frameOf, isCommand, promptOf, type TranscriptLine } from './transcript-line.js';
import type { Subagents, TranscriptSource } from './transcript-source.js';

/** Turns the CLI's running totals into what each one adds. A total that falls has started again from nothing. */
export const addedUsd = (before: number, total: number): number => roundUsd(total < before ? total : total - before);

/** The subagent that a line starts or reports on. Older releases name it only in the call's result. */
function* subagentsIn(line: TranscriptLine, { idByCall }: Subagents): Generator<[call: string, agentId: string]> {
  const reported = (line.toolUseResult as { agentId?: unknown } | null | undefined)?.agentId;
  for (const { id, tool_use_id } of blocksOf(line)) {
    const started = id && idByCall.get(id);
    if (started) yield [id, started];
    else if (tool_use_id && typeof reported === 'string') yield [tool_use_id, reported];
  }
}

const isManualCompaction = (event: ClaudeEvent): boolean =>
  event.type === 'system' && event.subtype === 'compact_boundary' && event.compact_metadata.trigger === 'manual';

/** The CLI writes the prompt `/compact` after the compaction that it caused. This puts it before. */
async function* inOrderOfTime(batches: AsyncIterable<ClaudeEvent[]>): AsyncGenerator<ClaudeEvent[]> {
  const held: ClaudeEvent[] = [];
  for await (const batch of batches) {
    const events: ClaudeEvent[] = [];
    for (const event of batch) {
      if (isManualCompaction(event)) held.push(event);
      else if (held.length === 0) events.push(event);
      else if (event.type === 'prompt' && /^\/compact\b/.test(textOf(event.content)))
        events.push(event, ...held.splice(0));
      else events.push(...held.splice(0), event);
    }
    yield events;
  }
  yield held;
}

/** A transcript's events, in batches. With `subagents`, the frames of each come between its call and the call's result. */
export async function* eventBatches(
  main: TranscriptSource,
  subagents: Subagents | undefined,
  options: SkipOptions,
): AsyncGenerator<ClaudeEvent[]> {
  // Imported late, since zod is slow to load and the root entry reaches this file.
  const { parseFrame } = await import('../events/parse.js');
  const { isAbandoned, isSubagent } = await outline(main);
  const inline = new InlineSubagents();
  const inputs = new ChangedInputs();
  const tasks = new SubagentTasks();
  /** A resume or a compaction can write a line again, and a store can have been given it twice. */
  const seenLines = new Set<string>();
  const seenSubagents = new Set<string>();
  let lastPrompt: PromptEvent | undefined;
  let totalUsd = 0;
  /** The replies since the last cost that a rewind left behind. */
  let rewound = new ReplyTokens();
  let customTitle: string | undefined;
  let aiTitle: string | undefined;

  function costOf({ totalCostUSD, sessionId }: TranscriptLine, number: number): ClaudeEvent | undefined {
    if (typeof totalCostUSD !== 'number') return undefined;
    const deltaUsd = addedUsd(totalUsd, totalCostUSD);
    totalUsd = totalCostUSD;
    sessionId ??= basename(main.path, '.jsonl');
    const id = `${sessionId}:line-${number}`;
    if (deltaUsd <= 0) return undefined;
    const { count, total } = rewound;
    rewound = new ReplyTokens();
    return { type: 'cost', id, sessionId, deltaUsd, final: false, ...(count > 0 && { rewoundUsage: total }) };
  }

  /** A retry sends a command again, under a note's id. The first try is missing if its process was killed. */
  function newPromptOf(line: TranscriptLine): PromptEvent | undefined {
    const prompt = promptOf(line);
    if (!prompt || (!line.promptSource && prompt.content === lastPrompt?.content && prompt.id === asNoteId(prompt.id)))
      return undefined;
    lastPrompt = prompt;
    return prompt;
  }

  function messageIn(line: TranscriptLine, call: string | null): ClaudeEvent | undefined {
    if (line.uuid && seenLines.has(line.uuid)) return undefined;
    inputs.note(line);
    const frame = frameOf(line, call);
    const parsed = frame && parseFrame(frame);
    if (parsed?.type === 'unknown') throw new Error(parsed.reason);
    const event = frame ?? (call === null ? newPromptOf(line) : undefined);
    if (event && line.uuid) seenLines.add(line.uuid);
    return event;
  }

  function mainEvent(line: TranscriptLine, number: number): ClaudeEvent | undefined {
    customTitle = line.customTitle ?? customTitle;
    aiTitle = line.aiTitle ?? aiTitle;
    if (line.type === 'cost-state') return costOf(line, number);
    if (isAbandoned(number)) {
      if (line.type === 'assistant' && line.message && !line.isSidechain) rewound.add(line.message);
      return undefined;
    }
    if (line.isSidechain && !isSubagent) {
      const call = inline.callOf(line);
      return call === undefined ? undefined : messageIn(line, call);
    }
    if (subagents) inline.note(line);
    return messageIn(line, null);
  }

  async function* batchesOf(source: TranscriptSource, eventOf: typeof mainEvent): AsyncGenerator<ClaudeEvent[]> {
    let number = 0;
    const report = (reason: string): void => options.onSkip?.({ path: source.path, line: number, reason });
    for await (const batch of source.forwards()) {
      let events: ClaudeEvent[] = [];
      for (const raw of batch) {
        number += 1;
        if (isSilent(raw)) continue;
        const line = readLine(raw, report);
        let event: ClaudeEvent | undefined;
        try {
          event = eventOf(line, number);
        } catch (error) {
          report(messageOf(error));
        }
        if (!event) continue;
        if (event.type !== 'user') events.push(event);
        if (event.type === 'prompt' && seenLines.size === 1 && isCommand(line, 'clear'))
          events.push({ type: 'conversation_reset' });
        for (const [call, agentId] of subagents ? subagentsIn(line, subagents) : []) {
          if (seenSubagents.has(agentId)) continue;
          seenSubagents.add(agentId);
          yield [...events, ...tasks.startedBy(line, call, agentId)];
          events = [];
          const own = await subagents?.open(agentId);
          if (own) yield* batchesOf(own, (each) => messageIn(each, call));
        }
        if (event.type !== 'user') continue;
        const implied = [inputs.settledBy(line), tasks.endedBy(event)];
        events.push(...implied.filter((each) => each !== undefined), event);
      }
      yield events;
    }
  }

  yield* inOrderOfTime(batchesOf(main, mainEvent));
  const title = customTitle || aiTitle;
  // A title alone is no history.
  if (title && seenLines.size > 0) yield [{ type: 'system', subtype: 'session_title_changed', title }];
}
