import { isStopped } from '../conversation/tool-states.js';
import { isPutOff } from '../events/note-mark.js';
import type { UserEvent } from '../events/schemas/messages.js';
import type { SystemEvent } from '../events/schemas/system.js';
import { textOf } from '../events/text-of.js';
import { toolResultsIn } from '../events/tool-results.js';
import { blocksOf, type TranscriptLine } from './transcript-line.js';

/** A transcript has no line for the start of a subagent, or for its end in the foreground. Its call and result tell of both. */
export class SubagentTasks {
  readonly #idByCall = new Map<string, string>();

  startedBy(line: TranscriptLine, call: string, task_id: string): SystemEvent[] {
    const description = blocksOf(line).find(({ id }) => id === call)?.input?.description;
    if (typeof description !== 'string') return [];
    this.#idByCall.set(call, task_id);
    return [{ type: 'system', subtype: 'task_started', task_id, tool_use_id: call, description }];
  }

  endedBy(frame: UserEvent): SystemEvent | undefined {
    if (this.#idByCall.size === 0) return undefined;
    const [result] = toolResultsIn(frame);
    const task_id = result && this.#idByCall.get(result.tool_use_id);
    if (!task_id) return undefined;
    const { tool_use_id, is_error, content } = result;
    this.#idByCall.delete(tool_use_id);
    // A subagent's results have no details, so there only the text tells.
    const { status: launch } = (frame.tool_use_result ?? {}) as { status?: string };
    if (launch === 'async_launched' || textOf(content).startsWith('Async agent launched')) return undefined;
    const status = isStopped(result) || isPutOff(result) ? 'stopped' : is_error ? 'failed' : 'completed';
    return { type: 'system', subtype: 'task_notification', task_id, tool_use_id, status };
  }
}
